#include "server/worker/seeded_method.h"

#include "server/worker/seeded_walks.h"

namespace tomoseg {

MemoryNeed MethodNeed(const v1::SeededSpec& spec, const VolumeInfo& image, int64_t seed_count) {
  return WalkNeed(spec, image, seed_count);
}

SeededSolution RunMethod(Engine& engine, const SeededProblem& problem, const Progress& progress) {
  return SolveByWalks(engine, problem, progress);
}

}  // namespace tomoseg
