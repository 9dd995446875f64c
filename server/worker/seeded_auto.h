#pragma once

// The method "auto", as seeded_method.h calls it.

#include "server/worker/seeded_method.h"

namespace tomoseg {

MemoryNeed AutoNeed(const v1::SeededSpec& spec, const VolumeInfo& image, const Seeding* seeding);

SeededSolution SolveByAuto(Engine& engine, const SeededProblem& problem, const Progress& progress);

}  // namespace tomoseg
