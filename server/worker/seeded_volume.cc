#include "server/worker/seeded_volume.h"

#include <algorithm>

#include "server/worker/cache.h"
#include "server/worker/channels.h"
#include "server/worker/results.h"
#include "server/worker/seeded_method.h"
#include "server/worker/shapes.h"

namespace tomoseg {
namespace {

/// Written last, so a volume that has it has all its other files.
constexpr const char* kFacts = "facts";
/// A smaller volume is done before a helper is ready.
constexpr int64_t kLeastVoxelsToShare = int64_t{1} << 24;

template <typename T>
std::span<const T> VoxelsOf(const VolumeView& volume) {
  return {static_cast<const T*>(volume.data), static_cast<size_t>(volume.shape.Count())};
}

template <typename T>
Volume<T> CopyOf(const VolumeView& volume) {
  auto copy = Volume<T>::Zeros(volume.shape, volume.geometry);
  std::ranges::copy(VoxelsOf<T>(volume), copy.voxels.begin());
  return copy;
}

/// The method's result, as "method_labels" and "method_uncertainty".
class ResultFiles final : public fusion::Canvas {
 public:
  ResultFiles(Scratch files, const VolumeInfo& image, bool uncertainty)
      : files_(std::move(files)), image_(image), has_uncertainty_(uncertainty) {}

  void Clear() override {
    const auto create = [&](const char* name, VoxelType type) {
      return files_.CreateVolume(name, {image_.shape, image_.geometry, type});
    };
    labels_ = create("method_labels", VoxelTypeOf<Label>());
    if (has_uncertainty_) uncertainty_ = create("method_uncertainty", VoxelTypeOf<float>());
  }

  void Paint(int64_t first_voxel, std::span<const Label> labels,
             std::span<const float> uncertainty) override {
    WriteUnlessZero(labels_, first_voxel * sizeof(Label), std::as_bytes(labels));
    WriteUnlessZero(uncertainty_, first_voxel * sizeof(float), std::as_bytes(uncertainty));
  }

 private:
  Scratch files_;
  VolumeInfo image_;
  bool has_uncertainty_;
  File labels_;
  File uncertainty_;
};

/// For a volume in which every voxel is a seed.
SeededSolution PaintSeeds(const SeededProblem& problem) {
  HostBuffer<Label> labels(problem.image.shape.Count());
  for (const Seed seed : problem.seeding.seeds) labels[seed.index] = seed.label;
  problem.canvas.Clear();
  problem.canvas.Paint(0, labels, {});
  SeededSolution solution;
  solution.parameters.set_method("as drawn");
  return solution;
}

/// For a helper, whose pieces the job's own worker paints.
class NoCanvas final : public fusion::Canvas {
 public:
  void Clear() override {}
  void Paint(int64_t /*first_voxel*/, std::span<const Label> /*labels*/,
             std::span<const float> /*uncertainty*/) override {}
};

/// What the method is given of one volume.
struct Given {
  Given(const Task& task, const Window& window, const VolumeView& whole, int64_t time)
      : spec(task.spec.seeded()),
        files(CacheOf(task).OfTimePoint(time)),
        image(window.Cut(whole)),
        seeding(LoadSeeding(files)),
        saved(task) {
    if (spec.method() != v1::SeededSpec::METHOD_WALKS) return;
    for (const VolumeView& channel : *saved) channels.push_back(window.Cut(channel));
  }

  bool IsAllSeeds() const { return std::ssize(seeding.seeds) == (*image).shape.Count(); }

  SeededProblem Problem(fusion::Canvas& canvas, Team& team, int64_t cache_bytes) const {
    SeededProblem problem = {
        spec, *(channels.empty() ? image : channels[0]), seeding, files, cache_bytes, canvas, team};
    for (size_t i = 1; i < channels.size(); ++i)
      problem.more_channels.push_back((*channels[i]).data);
    return problem;
  }

  const v1::SeededSpec& spec;
  Scratch files;
  Window::View image;
  Seeding seeding;
  SavedChannels saved;
  /// The walks take these in place of their sum, which is `image`.
  std::vector<Window::View> channels;
};

SeededSolution Solve(Task& task, Engine& engine, const Given& given, int64_t time,
                     const Progress& progress) {
  const std::optional<Scratch> cache = EarlierCache(task);
  const bool is_fresh = !cache || !cache->OfTimePoint(time).Has(kFacts);
  const bool wants_help =
      is_fresh && !given.IsAllSeeds() && (*given.image).shape.Count() >= kLeastVoxelsToShare;
  const std::unique_ptr<Team> team = wants_help ? task.gather_team(time) : std::make_unique<Team>();
  ResultFiles canvas(given.files, *given.image, given.spec.uncertainty());
  SeededProblem problem = given.Problem(canvas, *team, task.capacity.cache_bytes);
  if (given.IsAllSeeds()) return PaintSeeds(problem);
  const auto run = [&] {
    return TimeEngine(task, [&] { return RunMethod(engine, problem, progress); });
  };
  if (is_fresh) return run();

  const Scratch earlier = cache->OfTimePoint(time);
  const Seeding seeding = LoadSeeding(earlier);
  const SavedVolume labels = earlier.OpenVolume("method_labels");
  std::optional<SavedVolume> map;
  if (earlier.Has("method_uncertainty")) map.emplace(earlier.OpenVolume("method_uncertainty"));
  problem.earlier.emplace(EarlierRun{seeding, VoxelsOf<Label>(*labels),
                                     map ? VoxelsOf<float>(**map) : std::span<const float>(),
                                     earlier});
  return run();
}

v1::Report FactsOf(const Task& task, const SeededSolution& solution, const Window& window,
                   std::optional<int64_t> time) {
  v1::Report facts;
  *facts.mutable_parameters() = solution.parameters;
  for (const auto& [label, dice] : solution.estimated_dice) {
    v1::LabelFacts& estimate = *facts.add_labels();
    estimate.set_label(label);
    estimate.set_estimated_dice(dice);
  }
  for (const Slice& slice : solution.suggested_slices) {
    v1::SuggestedSlice& suggested = *facts.add_suggested_slices();
    suggested.set_axis(std::string(1, kAxisNames[slice.axis]));
    suggested.set_index(window.Paste(slice).index);
    if (time) suggested.set_time_point(*time);
  }
  for (const std::string& note : solution.notes) facts.add_notes(note);
  if (!task.earlier_job.empty()) {
    facts.mutable_correction()->set_recomputed_share(solution.recomputed_share);
  }
  return facts;
}

}  // namespace

void SaveSeeding(const Task& task, int64_t time, const Seeding& seeding) {
  const Scratch files = CacheOf(task).OfTimePoint(time);
  files.Save("kind", seeding.kind);
  files.SaveList("slices", seeding.slices);
  files.SaveList("seeds", seeding.seeds);
}

Seeding LoadSeeding(const Scratch& files) {
  return {files.Load<SeedKind>("kind"), files.LoadList<Slice>("slices"),
          files.LoadList<Seed>("seeds")};
}

void AdoptResult(const Task& task, int64_t time, const Scratch& earlier) {
  if (!earlier.Has(kFacts)) return;
  if (task.spec.seeded().uncertainty() && !earlier.Has("uncertainty")) return;
  CacheOf(task).OfTimePoint(time).LinkAll(earlier);
  task.scratch.OfTimePoint(time).Create("adopted");
}

bool IsAdopted(const Task& task, int64_t time) {
  return task.scratch.OfTimePoint(time).Has("adopted");
}

MemoryNeed SeededVolumeNeed(const v1::SeededSpec& spec, const LabelSettings& settings,
                            const Seeding* seeding) {
  const VolumeInfo image = settings.window().info();
  MemoryNeed need = MethodNeed(spec, image, seeding);
  if (spec.refine())
    need = Max(need, RefiningNeed(image, seeding != nullptr ? std::ssize(seeding->seeds) : 0));
  if (!settings.window().is_whole())
    need = need.WithHost(image.shape.Count() * int64_t{sizeof(Label)});
  need = settings.Around(need);
  if (!spec.uncertainty() || settings.window().is_whole()) return need;
  return need.WithHost((image.shape.Count() + settings.window().whole().shape.Count()) *
                       int64_t{sizeof(float)});
}

v1::Report SegmentSeededVolume(Task& task, Engine& engine, const LabelSettings& settings,
                               const VolumeView& image, int64_t time, const Progress& progress) {
  const Scratch files = CacheOf(task).OfTimePoint(time);
  v1::Report facts;
  if (IsAdopted(task, time)) {
    facts.ParseFromString(files.LoadText(kFacts));
    facts.clear_correction();
    return facts;
  }

  const v1::SeededSpec& spec = task.spec.seeded();
  const Window& window = settings.window();
  const Given given(task, window, image, time);
  const std::vector<Seed>& seeds = given.seeding.seeds;
  const double method_share = spec.refine() ? 0.7 : 1;
  const SeededSolution solution = Solve(task, engine, given, time, progress.Part(0, method_share));
  const bool is_time_point = task.scratch.InfoOf("image").shape != image.shape;
  facts = FactsOf(task, solution, window, is_time_point ? std::optional(time) : std::nullopt);

  // What nothing changes after the method is saved once, under two names.
  if (spec.uncertainty() && window.is_whole()) {
    files.LinkVolume("uncertainty", files, "method_uncertainty");
  } else if (spec.uncertainty()) {
    Volume<float> map = CopyOf<float>(*files.OpenVolume("method_uncertainty"));
    files.SaveVolume("uncertainty", window.Paste(std::move(map), 1.0F).View());
  }
  if (spec.refine() || settings.cleans() || !window.is_whole()) {
    Volume<Label> labels = CopyOf<Label>(*files.OpenVolume("method_labels"));
    labels = TimeEngine(task, [&] {
      if (spec.refine()) {
        labels = Refine(engine, settings, *given.image, labels.View(), seeds, facts,
                        progress.Part(method_share, 1));
      }
      CleanUp(labels, seeds, settings.cleanup(), progress.Part(1, 1));
      return window.Paste(std::move(labels));
    });
    files.SaveVolume("labels", labels.View());
  } else {
    files.LinkVolume("labels", files, "method_labels");
  }
  files.SaveText(kFacts, facts.SerializeAsString());
  return facts;
}

void HelpWithSeededVolume(const Task& task, Engine& engine, const LabelSettings& settings,
                          const VolumeView& image, int64_t time, Team& team) {
  const Given given(task, settings.window(), image, time);
  NoCanvas canvas;
  RunMethod(engine, given.Problem(canvas, team, /*cache_bytes=*/0), task.progress);
}

}  // namespace tomoseg
