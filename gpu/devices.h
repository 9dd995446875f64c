#pragma once

#include <cstdint>
#include <vector>

namespace tomoseg {

/// The memory of each GPU that this process can use, in bytes. Empty if there is none, or if this
/// build has no CUDA.
std::vector<int64_t> GpuMemoryBytes();

/// The memory in use on `device` by all processes, in bytes. It becomes the calling thread's GPU.
int64_t GpuMemoryUsedBytes(int device);

}  // namespace tomoseg
