// What the headers of this folder mean in a build without CUDA.

#include "gpu/devices.h"

namespace tomoseg {

std::vector<int64_t> GpuMemoryBytes() { return {}; }

}  // namespace tomoseg
