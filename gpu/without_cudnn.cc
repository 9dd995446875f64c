// The vertebra network's GPU factory in a build without CUDA or without cuDNN.

#include "base/error.h"
#include "engine/vertebra/network.h"

namespace tomoseg {

bool CudaNetworkIsAvailable() { return false; }

std::unique_ptr<Network> MakeCudaNetwork() {
  throw Refusal(Refusal::Kind::kUnsupported,
                "finding vertebrae on a GPU needs cuDNN, and this program was built without it");
}

}  // namespace tomoseg
