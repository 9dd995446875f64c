#pragma once

#include <cuda_runtime.h>

#include <algorithm>
#include <cstdint>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <type_traits>

#include "engine/core/executor.h"

namespace tomoseg {

inline void CheckCuda(cudaError_t status) {
  if (status != cudaSuccess) {
    throw std::runtime_error(std::string("CUDA: ") + cudaGetErrorString(status));
  }
}

/// An owned array on the current device, from its pool. It comes and goes in the order of the
/// default stream, so neither waits for the device.
template <typename T>
class DeviceBuffer {
 public:
  DeviceBuffer() = default;
  explicit DeviceBuffer(int64_t count) : count_(count) {
    T* memory = nullptr;
    CheckCuda(cudaMallocAsync(&memory, count * sizeof(T) + 1, nullptr));
    memory_.reset(memory);
  }

  T* data() { return memory_.get(); }
  const T* data() const { return memory_.get(); }
  int64_t size() const { return count_; }

 private:
  struct Free {
    void operator()(T* memory) const { cudaFreeAsync(memory, nullptr); }
  };

  std::unique_ptr<T, Free> memory_;
  int64_t count_ = 0;
};

inline constexpr int kThreadsPerBlock = 256;

inline unsigned BlocksFor(int64_t threads) {
  return static_cast<unsigned>((threads + kThreadsPerBlock - 1) / kThreadsPerBlock);
}

template <typename Body>
__global__ void __launch_bounds__(kThreadsPerBlock) ForEachKernel(int64_t count, const Body body) {
  const int64_t i = int64_t{blockIdx.x} * kThreadsPerBlock + threadIdx.x;
  if (i < count) body(i);
}

/// A block covers part of one plane, and the planes are spread over the grid's y and z.
template <typename Body>
__global__ void __launch_bounds__(kThreadsPerBlock)
    ForEachVoxelKernel(unsigned width, unsigned area, unsigned depth, const Body body) {
  const unsigned pixel = blockIdx.x * kThreadsPerBlock + threadIdx.x;
  const unsigned z = blockIdx.z * gridDim.y + blockIdx.y;
  if (pixel < area && z < depth) body(pixel % width, pixel / width, z, int64_t{z} * area + pixel);
}

/// Runs methods on the calling thread's current GPU, in its default stream. See the Executor
/// concept.
class CudaExecutor {
 public:
  template <typename T>
  using Buffer = DeviceBuffer<T>;

  /// Callable on the host only so that bodies compile for both sides; they never run there.
  struct Atomics {
    template <typename T>
    using Word = std::conditional_t<sizeof(T) == 8, unsigned long long, unsigned>;

    template <typename T>
    __host__ __device__ static T Add([[maybe_unused]] T* address, [[maybe_unused]] T amount) {
#ifdef __CUDA_ARCH__
      return atomicAdd(reinterpret_cast<Word<T>*>(address), Word<T>{amount});
#else
      __builtin_trap();
#endif
    }
    template <typename T>
    __host__ __device__ static T Exchange([[maybe_unused]] T* address, [[maybe_unused]] T value) {
#ifdef __CUDA_ARCH__
      return atomicExch(reinterpret_cast<Word<T>*>(address), Word<T>{value});
#else
      __builtin_trap();
#endif
    }
    template <typename T>
    __host__ __device__ static T Peek(T* address) {
      return *address;
    }
  };

  template <typename T>
  Buffer<T> Allocate(int64_t count) {
    Buffer<T> buffer(count);
    CheckCuda(cudaMemsetAsync(buffer.data(), 0, count * sizeof(T)));
    return buffer;
  }

  template <typename T>
  Buffer<T> Borrow(std::span<const T> host) {
    Buffer<T> buffer(host.size());
    CheckCuda(cudaMemcpy(buffer.data(), host.data(), host.size_bytes(), cudaMemcpyHostToDevice));
    return buffer;
  }

  template <typename T>
  HostBuffer<T> ToHost(Buffer<T> buffer) {
    HostBuffer<T> host(buffer.size());
    CheckCuda(
        cudaMemcpy(host.data(), buffer.data(), buffer.size() * sizeof(T), cudaMemcpyDeviceToHost));
    return host;
  }

  template <typename T>
  T Read(const T* address) {
    T value;
    CheckCuda(cudaMemcpy(&value, address, sizeof(T), cudaMemcpyDeviceToHost));
    return value;
  }

  template <typename Body>
  void ForEach(int64_t count, const Body& body) {
    if (count == 0) return;
    ForEachKernel<<<BlocksFor(count), kThreadsPerBlock>>>(count, body);
    CheckCuda(cudaGetLastError());
  }

  template <typename Body>
  void ForEachVoxel(const Shape& shape, const Body& body) {
    if (shape.Count() == 0) return;
    constexpr unsigned kMostBlocksAlongY = 65535;
    const auto depth = static_cast<unsigned>(shape[2]);
    const dim3 blocks(BlocksFor(shape.Stride(2)), std::min(depth, kMostBlocksAlongY),
                      (depth - 1) / kMostBlocksAlongY + 1);
    ForEachVoxelKernel<<<blocks, kThreadsPerBlock>>>(shape[0], shape.Stride(2), depth, body);
    CheckCuda(cudaGetLastError());
  }
};

static_assert(Executor<CudaExecutor>);

}  // namespace tomoseg
