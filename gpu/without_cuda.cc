// What the headers of this folder mean in a build without CUDA.

#include <stdexcept>

#include "gpu/devices.h"
#include "gpu/engine.h"

namespace tomoseg {

std::vector<int64_t> GpuMemoryBytes() { return {}; }

int64_t GpuMemoryUsedBytes(int /*device*/) { return 0; }

std::unique_ptr<Engine> MakeCudaEngine(int /*device*/) {
  throw std::logic_error("this build has no CUDA");
}

}  // namespace tomoseg
