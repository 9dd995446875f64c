#pragma once

#include <cstdint>
#include <vector>

namespace tomoseg {

/// The memory of each usable GPU. A worker finds out, so that the server never loads CUDA.
std::vector<int64_t> FindGpus();

}  // namespace tomoseg
