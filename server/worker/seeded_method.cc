#include "server/worker/seeded_method.h"

#include "server/worker/seeded_auto.h"
#include "server/worker/seeded_walks.h"

namespace tomoseg {
namespace {

bool UsesWalks(const v1::SeededSpec& spec, const VolumeInfo& image) {
  return spec.method() == v1::SeededSpec::METHOD_WALKS || image.shape[kTimeAxis] > 1;
}

}  // namespace

MemoryNeed MethodNeed(const v1::SeededSpec& spec, const VolumeInfo& image, const Seeding* seeding) {
  if (!UsesWalks(spec, image)) return AutoNeed(spec, image, seeding);
  return WalkNeed(spec, image, seeding != nullptr ? std::ssize(seeding->seeds) : 0);
}

SeededSolution RunMethod(Engine& engine, const SeededProblem& problem, const Progress& progress) {
  return (UsesWalks(problem.spec, problem.image) ? SolveByWalks : SolveByAuto)(engine, problem,
                                                                               progress);
}

}  // namespace tomoseg
