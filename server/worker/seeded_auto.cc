#include "server/worker/seeded_auto.h"

#include <cmath>

#include "engine/methods/auto.h"

namespace tomoseg {
namespace {

constexpr const char* kDoubts = "doubts";

AutoResult SegmentOrCorrect(Engine& engine, const SeededProblem& problem,
                            const Progress& progress) {
  const fusion::Options options{static_cast<int>(problem.spec.walks()),
                                static_cast<int>(problem.spec.steps()), problem.spec.uncertainty()};
  const AutoProblem asked{problem.image, problem.seeding, options, problem.canvas, problem.team};
  if (!problem.earlier || !problem.earlier->cache.Has(kDoubts)) {
    return SegmentAuto(engine, asked, progress);
  }
  const EarlierRun& run = *problem.earlier;
  const auto doubts = run.cache.OpenArray<fusion::Doubt>(kDoubts);
  return CorrectAuto(engine, asked, {run.seeding, {run.labels, run.uncertainty}, *doubts},
                     progress);
}

void Describe(const fusion::Choices& choices, v1::Parameters& parameters) {
  parameters.set_walks(choices.walks.walks);
  parameters.set_steps(choices.walks.steps);
  parameters.set_record_every(choices.walks.record_every);
  for (int cue = 0; cue < fusion::kCueCount; ++cue) {
    (*parameters.mutable_cue_weights())[std::string(fusion::kCueNames[cue])] =
        std::round(choices.weights[cue] * 1e3) / 1e3;
  }
}

}  // namespace

MemoryNeed AutoNeed(const v1::SeededSpec& spec, const VolumeInfo& image, const Seeding* seeding) {
  // The image is a mapped file, of which the system need keep only a slab in memory.
  int64_t given = image.shape.Stride(2) * fusion::PlanesInSlab(image.shape) * BytesPer(image.type);
  if (seeding != nullptr) given += std::ssize(seeding->seeds) * int64_t{sizeof(Seed)};
  const fusion::Memory memory = AutoMemory(image, seeding, spec.uncertainty());
  return {given + std::max(memory.device_bytes, memory.host_bytes), given + memory.host_bytes,
          memory.device_bytes};
}

SeededSolution SolveByAuto(Engine& engine, const SeededProblem& problem, const Progress& progress) {
  AutoResult result = SegmentOrCorrect(engine, problem, progress);
  problem.cache.SaveList(kDoubts, result.doubts);
  SeededSolution solution{.estimated_dice = std::move(result.estimated_dice),
                          .suggested_slices = std::move(result.suggested_slices),
                          .recomputed_share = result.computed_share};
  solution.parameters.set_method("auto");
  if (result.choices) Describe(*result.choices, solution.parameters);
  return solution;
}

}  // namespace tomoseg
