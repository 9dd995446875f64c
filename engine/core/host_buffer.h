#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>

namespace tomoseg {
namespace internal {

struct ReleaseZeroed {
  size_t bytes = 0;
  void operator()(void* memory) const;
};

/// Large blocks come as huge pages that cost nothing until they are touched.
std::unique_ptr<void, ReleaseZeroed> AllocateZeroed(size_t bytes);

}  // namespace internal

/// An owned array in host memory whose bytes start as zeros. T must be trivially copyable.
template <typename T>
class HostBuffer {
 public:
  HostBuffer() = default;
  explicit HostBuffer(int64_t count) : memory_(internal::AllocateZeroed(count * sizeof(T))) {}

  T* data() { return static_cast<T*>(memory_.get()); }
  const T* data() const { return static_cast<const T*>(memory_.get()); }
  int64_t size() const { return memory_ ? memory_.get_deleter().bytes / sizeof(T) : 0; }
  T& operator[](int64_t index) { return data()[index]; }
  const T& operator[](int64_t index) const { return data()[index]; }
  T* begin() { return data(); }
  T* end() { return data() + size(); }
  const T* begin() const { return data(); }
  const T* end() const { return data() + size(); }

 private:
  std::unique_ptr<void, internal::ReleaseZeroed> memory_{nullptr, {0}};
};

}  // namespace tomoseg
