#pragma once

// The method "walks", with its cache of hits.

#include "server/worker/seeded_method.h"

namespace tomoseg {

/// Throws a Refusal if there are too many channels.
MemoryNeed WalkNeed(const v1::SeededSpec& spec, const VolumeInfo& image, int64_t seed_count,
                    int channels = 1);

/// The result is the same with an earlier run as without.
SeededSolution SolveByWalks(Engine& engine, const SeededProblem& problem, const Progress& progress);

}  // namespace tomoseg
