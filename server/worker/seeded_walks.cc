#include "server/worker/seeded_walks.h"

#include <fmt/format.h>

#include <algorithm>
#include <system_error>

#include "base/error.h"
#include "engine/walk/batch.h"

namespace tomoseg {
namespace {

/// A run's cache is the parts of the runs before it and one of its own.
std::string PartName(size_t number) { return fmt::format("hits{}", number); }

/// Receives a run's own part. A cache is only a help, so one that outgrows its bound or the disk is
/// given up and the run goes on.
class HitFile {
 public:
  explicit HitFile(const SeededProblem& problem)
      : cache_(problem.cache), room_(problem.cache_bytes), file_(cache_.Create(kName)) {}

  HitSink Sink() {
    return [this](std::span<const std::byte> bytes) {
      room_ -= std::ssize(bytes);
      try {
        if (room_ >= 0) file_.Append(bytes);
      } catch (const std::system_error&) {
        room_ = -1;
      }
    };
  }

  /// Puts the part after the first `count` of `earlier`.
  void Keep(const Scratch* earlier, size_t count) const {
    if (room_ >= 0) {
      for (size_t i = 0; i < count; ++i) cache_.Link(PartName(i), *earlier, PartName(i));
      cache_.Link(PartName(count), cache_, kName);
    }
    std::filesystem::remove(cache_.Path(kName));
  }

 private:
  static constexpr const char* kName = "hits";

  Scratch cache_;
  int64_t room_;
  File file_;
};

WalkResult WalkAfresh(Engine& engine, const SeededProblem& problem, const WalkOptions& options,
                      const Progress& progress) {
  const std::span seeds(problem.seeding.seeds);
  const auto walk = [&](const HitSink& sink) {
    return problem.team.size() > 1
               ? engine.WalkAsTeam(problem.image, seeds, options, problem.team, sink, progress)
               : engine.WalkAndKeep(problem.image, seeds, options, sink, progress);
  };
  if (problem.cache_bytes == 0) return walk({});
  HitFile file(problem);
  WalkResult result = walk(file.Sink());
  file.Keep(nullptr, 0);
  return result;
}

CorrectedWalks WalkAgain(Engine& engine, const SeededProblem& problem, const EarlierRun& run,
                         const WalkOptions& options, const Progress& progress) {
  EarlierWalks earlier{run.seeding.seeds, {}, run.labels, run.uncertainty};
  std::vector<MappedFile> parts;
  while (run.cache.Has(PartName(parts.size()))) {
    earlier.hits.push_back(parts.emplace_back(run.cache.Path(PartName(parts.size()))).bytes());
  }
  HitFile file(problem);
  CorrectedWalks corrected =
      engine.Correct(problem.image, problem.seeding.seeds, options, earlier, file.Sink(), progress);
  file.Keep(&run.cache, corrected.ran_afresh ? 0 : parts.size());
  return corrected;
}

}  // namespace

MemoryNeed WalkNeed(const v1::SeededSpec& spec, const VolumeInfo& image, int64_t seed_count,
                    int channels) {
  if (channels > kMaxWalkChannels) {
    throw Refusal(Refusal::Kind::kTooLarge,
                  fmt::format("it has {} channels, and the walks weigh at most {}: choose one with "
                              "--channel, or say --method auto",
                              channels, kMaxWalkChannels),
                  "image");
  }
  const int64_t walks = WalkMemoryBytes(image, seed_count, spec.uncertainty(), channels);
  const int64_t result =
      image.shape.Count() * (sizeof(Label) + (spec.uncertainty() ? sizeof(float) : 0));
  return {walks, channels * image.Bytes() + result + seed_count * int64_t{sizeof(Seed)}, walks};
}

SeededSolution SolveByWalks(Engine& engine, const SeededProblem& problem,
                            const Progress& progress) {
  const WalkOptions options = CompleteWalkOptions({.walks = static_cast<int>(problem.spec.walks()),
                                                   .steps = static_cast<int>(problem.spec.steps()),
                                                   .uncertainty = problem.spec.uncertainty(),
                                                   .more_channels = problem.more_channels},
                                                  problem.image, problem.seeding);
  const CorrectedWalks run =
      problem.earlier ? WalkAgain(engine, problem, *problem.earlier, options, progress)
                      : CorrectedWalks{WalkAfresh(engine, problem, options, progress), true};
  const auto& [labels, uncertainty] = run.result;
  problem.canvas.Clear();
  problem.canvas.Paint(0, labels.voxels,
                       uncertainty ? std::span(uncertainty->voxels) : std::span<const float>());
  SeededSolution solution;
  if (!run.ran_afresh) {
    const auto walked = static_cast<double>(run.seeds_subtracted + run.seeds_added);
    solution.recomputed_share = std::min(1.0, walked / problem.seeding.seeds.size());
  }
  solution.parameters.set_method("walks");
  solution.parameters.set_walks(options.walks);
  solution.parameters.set_steps(options.steps);
  solution.parameters.set_record_every(options.record_every);
  return solution;
}

}  // namespace tomoseg
