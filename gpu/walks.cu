#include "gpu/walks.cuh"

#include <array>

#include "engine/core/random.h"
#include "engine/walk/bricks.h"
#include "engine/walk/scalar_lanes.h"

namespace tomoseg {
namespace {

#include "engine/walk/step-inl.h"

/// A step waits for one read that the step before it chose, so speed comes from the number of
/// threads in flight: the bounds keep a thread within the 32 registers that allow a full
/// multiprocessor. The walks of a warp share their seeds, and so their cache lines.
#if __CUDA_ARCH__ == 800 || __CUDA_ARCH__ == 900
constexpr int kBlocksInFlight = 2048 / kThreadsPerBlock;
#else
constexpr int kBlocksInFlight = 1024 / kThreadsPerBlock;
#endif

/// Several channels get the registers of half as many threads.
template <int Axes, int Channels>
__global__ void __launch_bounds__(kThreadsPerBlock, kBlocksInFlight / (Channels == 1 ? 1 : 2))
    WalkKernel(const __grid_constant__ WalkBatch batch) {
  const int64_t walk = batch.first_walk + int64_t{blockIdx.x} * kThreadsPerBlock + threadIdx.x;
  if (walk < batch.end_walk)
    Walk<ScalarLanes, CudaExecutor::Atomics, Axes, Channels, 1>(batch, walk);
}

template <int Axes>
auto KernelFor(int channels) {
  return channels == 1 ? WalkKernel<Axes, 1> : WalkKernel<Axes, kMaxWalkChannels>;
}

}  // namespace

void RunWalks(CudaExecutor& /*executor*/, const WalkBatch& batch) {
  const auto kernel =
      batch.time_cells == nullptr ? KernelFor<3>(batch.channels) : KernelFor<4>(batch.channels);
  // No shared memory is used, so all of it may serve as cache.
  CheckCuda(cudaFuncSetAttribute(kernel, cudaFuncAttributePreferredSharedMemoryCarveout,
                                 cudaSharedmemCarveoutMaxL1));
  kernel<<<BlocksFor(batch.end_walk - batch.first_walk), kThreadsPerBlock>>>(batch);
  CheckCuda(cudaGetLastError());
}

}  // namespace tomoseg
