#pragma once

#include <string>

#include "engine/cpu/executor.h"
#include "engine/walk/batch.h"

namespace tomoseg {

/// Runs the batch on all cores, with the widest vectors that the processor has.
void RunWalks(CpuExecutor& executor, const WalkBatch& batch);

/// "AVX-512", "AVX2" or "portable".
std::string WalkInstructionSet();

}  // namespace tomoseg
