#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <span>

#include "engine/core/executor.h"

namespace tomoseg {

/// Calls `body(begin, end)` in parallel for ranges that together cover 0 to `count`.
void ParallelRanges(int64_t count, const std::function<void(int64_t, int64_t)>& body);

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
};

static_assert(Executor<CpuExecutor>);

}  // namespace tomoseg
