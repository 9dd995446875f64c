#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <span>

#include "engine/core/executor.h"

namespace tomoseg {

/// Calls `body(begin, end)` in parallel for ranges that together cover 0 to `count`.
void ParallelRanges(int64_t count, const std::function<void(int64_t, int64_t)>& body);

#if defined(__x86_64__) && !defined(__CUDACC__)
template <typename Work>
[[gnu::target("avx2"), gnu::flatten]] void WithAvx2(const Work& work) {
  work();
}
#endif

/// Calls `work`, compiled for AVX2 if the processor has it. That changes no result, since the
/// compiler neither fuses nor reorders floating-point operations.
template <typename Work>
void WithBestVectors(const Work& work) {
#if defined(__x86_64__) && !defined(__CUDACC__)
  if (__builtin_cpu_supports("avx2")) return WithAvx2(work);
#endif
  work();
}

/// Runs methods on the host's cores. See the Executor concept.
class CpuExecutor {
 public:
  template <typename T>
  using Buffer = HostBuffer<T>;

  struct Atomics {
    template <typename T>
    static T Add(T* address, T amount) {
      return std::atomic_ref(*address).fetch_add(amount, std::memory_order_relaxed);
    }
    template <typename T>
    static T Exchange(T* address, T value) {
      return std::atomic_ref(*address).exchange(value, std::memory_order_relaxed);
    }
    /// Reads a value that others may be changing; it may be out of date.
    template <typename T>
    static T Peek(T* address) {
      return std::atomic_ref(*address).load(std::memory_order_relaxed);
    }
  };

  template <typename T>
  Buffer<T> Allocate(int64_t count) {
    return Buffer<T>(count);
  }

  template <typename T>
  std::span<const T> Borrow(std::span<const T> host) {
    return host;
  }

  template <typename T>
  HostBuffer<T> ToHost(Buffer<T> buffer) {
    return buffer;
  }

  template <typename T>
  T Read(const T* address) {
    return *address;
  }

  template <typename Body>
  void ForEach(int64_t count, const Body& body) {
    ParallelRanges(count, [&body](int64_t begin, int64_t end) {
      const Body local = body;  // Its captures can then stay in registers.
      for (int64_t i = begin; i < end; ++i) local(i);
    });
  }

  template <typename Body>
  void ForEachVoxel(const Shape& shape, const Body& body) {
    ParallelRanges(shape[1] * shape[2], [&](int64_t begin, int64_t end) {
      WithBestVectors([=] {
        const Body local = body;
        const int width = static_cast<int>(shape[0]);
        for (int64_t row = begin; row < end; ++row) {
          const int y = static_cast<int>(row % shape[1]);
          const int z = static_cast<int>(row / shape[1]);
#if !defined(__clang__) && !defined(__CUDACC__)
#pragma GCC ivdep
#endif
          for (int x = 0; x < width; ++x) local(x, y, z, row * width + x);
        }
      });
    });
  }
};

static_assert(Executor<CpuExecutor>);

}  // namespace tomoseg
