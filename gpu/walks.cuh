#pragma once

#include "engine/walk/batch.h"
#include "gpu/executor.cuh"

namespace tomoseg {

/// Runs the batch with one walk in each thread.
void RunWalks(CudaExecutor& executor, const WalkBatch& batch);

}  // namespace tomoseg
