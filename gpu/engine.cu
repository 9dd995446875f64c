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
  }

  std::string Hardware() const override { return properties_.name; }
  std::unique_ptr<Network> MakeNetwork() override { return MakeCudaNetwork(); }

 private:
  cudaDeviceProp properties_{};
};

}  // namespace

std::unique_ptr<Engine> MakeCudaEngine(int device) { return std::make_unique<CudaEngine>(device); }

}  // namespace tomoseg
