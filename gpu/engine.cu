#include "gpu/engine.h"

#include "engine/methods/engine_on.h"
#include "gpu/executor.cuh"
#include "gpu/walks.cuh"

namespace tomoseg {
namespace {

class CudaEngine final : public EngineOn<CudaExecutor> {
 public:
  explicit CudaEngine(int device) {
    CheckCuda(cudaSetDevice(device));
    CheckCuda(cudaGetDeviceProperties(&properties_, device));
    // Enough for the arrays of a step of tracking, and little to hold while idle.
    uint64_t kept_bytes = properties_.totalGlobalMem / 32;
    cudaMemPool_t pool = nullptr;
    CheckCuda(cudaDeviceGetDefaultMemPool(&pool, device));
    CheckCuda(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &kept_bytes));
  }

  std::string Hardware() const override { return properties_.name; }
  std::unique_ptr<Network> MakeNetwork() override { return MakeCudaNetwork(); }

 private:
  cudaDeviceProp properties_{};
};

}  // namespace

std::unique_ptr<Engine> MakeCudaEngine(int device) { return std::make_unique<CudaEngine>(device); }

}  // namespace tomoseg
