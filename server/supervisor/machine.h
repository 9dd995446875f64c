#pragma once

#include <cstdint>
#include <vector>

namespace tomoseg {

/// The machine's memory, or the limit of this process's control group if that is lower.
int64_t HostMemoryBytes();

/// The memory of each usable GPU. A worker finds out, so that the server never loads CUDA.
std::vector<int64_t> FindGpus();

}  // namespace tomoseg
