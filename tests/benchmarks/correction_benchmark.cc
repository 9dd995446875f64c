// Times a first run of the walks, corrections to it, and the clean-up of its result.
//
//   correction_benchmark IMAGE SEEDS CACHE_FOLDER [cuda]
//
// SEEDS are whole slices. The first run lacks the middle one. One correction adds it, and a second
// moves its labels by two voxels; the result is then compared with a fresh run's.

#include <fmt/format.h>

#include <chrono>
#include <ctime>
#include <deque>

#include "base/file.h"
#include "engine/cleanup/cleanup.h"
#include "engine/cpu/engine.h"
#include "gpu/engine.h"
#include "tests/support/volumes.h"

namespace tomoseg {
namespace {

template <typename Work>
auto Timed(std::string_view name, const Work& work) {
  const auto start = std::chrono::steady_clock::now();
  const std::clock_t cpu_start = std::clock();
  auto result = work();
  fmt::print("{:<28}{:8.3f} s{:9.3f} CPU s\n", name,
             std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count(),
             static_cast<double>(std::clock() - cpu_start) / CLOCKS_PER_SEC);
  return result;
}

/// The parts of a cache, as files.
class Cache {
 public:
  explicit Cache(std::filesystem::path folder) : folder_(std::move(folder)) {}

  /// Times `work(sink)`, and keeps what it writes as the next part.
  template <typename Work>
  auto Extend(std::string_view name, const Work& work) {
    const std::filesystem::path path = folder_ / "hits";
    const File file = File::Create(path);
    auto result = Timed(name, [&] { return work([&](auto bytes) { file.Append(bytes); }); });
    parts.push_back(files_.emplace_back(path).bytes());
    std::filesystem::remove(path);
    fmt::print("  cache: {:.1f} MB\n", parts.back().size() / 1e6);
    return result;
  }

  std::vector<std::span<const std::byte>> parts;

 private:
  std::filesystem::path folder_;
  std::deque<MappedFile> files_;
};

/// The seeds of `slice` take the label of the seed two voxels before them.
std::vector<Seed> Shifted(std::vector<Seed> seeds, const Marks& marks, const Slice& slice) {
  for (Seed& seed : seeds) {
    const Point at = marks.shape().At(seed.index);
    if (Slice::Through(at, slice.axis) == slice)
      seed.label = marks[Moved(at, (slice.axis + 1) % 3, -2)];
  }
  std::ranges::sort(seeds, {},
                    [](Seed s) { return std::pair<Label, int64_t>(+s.label, +s.index); });
  return seeds;
}

bool Run(Engine& engine, const char* image_path, const char* seed_path, const char* folder) {
  const auto source = OpenVolume(std::vector{InputFile{"", image_path}});
  HostBuffer<std::byte> voxels(source->info().Bytes());
  source->Read(voxels);
  const VolumeView image{source->info(), voxels.data()};
  const PlacedMarks placed = PlaceMarks(*OpenVolume(std::vector{InputFile{"", seed_path}}), image);
  const Seeding all = InterpretMarks(image, placed, {.kind = SeedKind::kSlices});
  const WalkOptions options = CompleteWalkOptions({}, image, all);
  const Slice middle = all.slices[all.slices.size() / 2];
  std::vector<Seed> seeds = all.seeds;
  std::erase_if(seeds, [&](Seed s) {
    return Slice::Through(image.shape.At(s.index), middle.axis) == middle;
  });
  fmt::print("{}: {}, {} slices, {} walks of {} steps\n", engine.Hardware(), ToString(image.shape),
             all.slices.size(), options.walks, options.steps);

  Cache cache(folder);
  WalkResult result = cache.Extend("first run, keeping hits", [&](const HitSink& sink) {
    return engine.WalkAndKeep(image, seeds, options, sink, {});
  });
  Timed("the same, keeping none", [&] { return engine.Walk(image, seeds, options, {}); });
  const auto correct = [&](std::string_view name, std::vector<Seed> edited) {
    CorrectedWalks corrected = cache.Extend(name, [&](const HitSink& sink) {
      return engine.Correct(image, edited, options, {seeds, cache.parts, result.labels.voxels},
                            sink, {});
    });
    const double percent = 100.0 / image.shape.Count();
    fmt::print("  seeds: -{} +{} of {}; voxels: {:.0f}% prepared, {:.0f}% settled\n",
               corrected.seeds_subtracted, corrected.seeds_added, edited.size(),
               percent * corrected.voxels_prepared, percent * corrected.voxels_settled);
    result = std::move(corrected.result);
    seeds = std::move(edited);
  };
  correct("adding a slice", all.seeds);
  correct("editing it", Shifted(all.seeds, placed.marks, middle));
  const bool same = std::ranges::equal(result.labels.voxels,
                                       engine.Walk(image, seeds, options, {}).labels.voxels);
  fmt::print("a fresh run gives {} labels\n", same ? "the same" : "OTHER");

  Timed("smoothing by 2", [&] { return SmoothLabels(result.labels, seeds, 2); });
  Timed("removing islands", [&] { return RemoveIslands(result.labels, seeds, 0.1); });
  Timed("filling holes", [&] { return FillHoles(result.labels, seeds, 0.9); });
  return same;
}

}  // namespace
}  // namespace tomoseg

int main(int argc, char** argv) try {
  if (argc < 4)
    throw std::runtime_error("usage: correction_benchmark IMAGE SEEDS CACHE_FOLDER [cuda]");
  const bool cuda = argc > 4 && std::string_view(argv[4]) == "cuda";
  const auto engine = cuda ? tomoseg::MakeCudaEngine(0) : tomoseg::MakeCpuEngine();
  return tomoseg::Run(*engine, argv[1], argv[2], argv[3]) ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
