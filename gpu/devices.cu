#include "gpu/devices.h"

#include "gpu/executor.cuh"

namespace tomoseg {

std::vector<int64_t> GpuMemoryBytes() {
  int count = 0;
  if (cudaGetDeviceCount(&count) != cudaSuccess) return {};
  std::vector<int64_t> bytes;
  for (int device = 0; device < count; ++device) {
    cudaDeviceProp properties{};
    CheckCuda(cudaGetDeviceProperties(&properties, device));
    bytes.push_back(properties.totalGlobalMem);
  }
  return bytes;
}

int64_t GpuMemoryUsedBytes(int device) {
  size_t free = 0;
  size_t total = 0;
  CheckCuda(cudaSetDevice(device));
  CheckCuda(cudaMemGetInfo(&free, &total));
  return total - free;
}

}  // namespace tomoseg
