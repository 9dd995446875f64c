#pragma once

// 2D and 3D arrays on a device, for kernels that are run by ForEachVoxel.

#include <array>
#include <concepts>
#include <cstdint>

#include "engine/core/executor.h"
#include "engine/core/shape.h"

namespace tomoseg {

/// A number for each of x, y and z.
using Float3 = std::array<float, 3>;
using Int3 = std::array<int, 3>;

/// By value and free of branches, unlike the standard ones, so that loops over them vectorise.
template <typename T>
TOMOSEG_HOST_DEVICE inline T Min(T a, T b) {
  return a < b ? a : b;
}
template <typename T>
TOMOSEG_HOST_DEVICE inline T Max(T a, T b) {
  return a > b ? a : b;
}
template <typename T>
TOMOSEG_HOST_DEVICE inline T Clamp(T value, T low, T high) {
  return Min(Max(value, low), high);
}
TOMOSEG_HOST_DEVICE inline float Mix(float a, float b, float share_of_b) {
  return a + (b - a) * share_of_b;
}

/// The two voxels around a position on an axis, which is first moved inside the array.
struct Between {
  int low;
  int high;
  float share_of_high;

  TOMOSEG_HOST_DEVICE Between(float position, int size) {
    const float inside = Clamp(position, 0.0F, static_cast<float>(size - 1));
    low = static_cast<int>(inside);
    high = Min(low + 1, size - 1);
    share_of_high = inside - static_cast<float>(low);
  }
};

/// Borrowed voxels on a device.
template <typename T>
struct RasterView {
  T* data = nullptr;
  Int3 size = {};

  template <std::same_as<const T> Constant>
  operator RasterView<Constant>() const {
    return {data, size};
  }

  Shape shape() const { return {{size[0], size[1], size[2], 1}}; }
  /// `count` planes from `first` on.
  RasterView Planes(int first, int count) const {
    return {data + Index(0, 0, first), {size[0], size[1], count}};
  }

  TOMOSEG_HOST_DEVICE int64_t Index(int x, int y, int z) const {
    return (int64_t{z} * size[1] + y) * size[0] + x;
  }
  TOMOSEG_HOST_DEVICE T& operator[](int64_t index) const { return data[index]; }
  TOMOSEG_HOST_DEVICE T& operator()(int x, int y, int z) const { return data[Index(x, y, z)]; }
  /// Beyond the edge, the nearest voxel; so too in the interpolations below.
  TOMOSEG_HOST_DEVICE T& Clamped(int x, int y, int z) const {
    return (*this)(Clamp(x, 0, size[0] - 1), Clamp(y, 0, size[1] - 1), Clamp(z, 0, size[2] - 1));
  }

  TOMOSEG_HOST_DEVICE float Bilinear(Between x, Between y, int z) const {
    const T* low = &(*this)(0, y.low, z);
    const T* high = &(*this)(0, y.high, z);
    return Mix(Mix(low[x.low], low[x.high], x.share_of_high),
               Mix(high[x.low], high[x.high], x.share_of_high), y.share_of_high);
  }
  TOMOSEG_HOST_DEVICE float Bilinear(float x, float y, int z) const {
    return Bilinear(Between(x, size[0]), Between(y, size[1]), z);
  }
  TOMOSEG_HOST_DEVICE float Trilinear(Between x, Between y, Between z) const {
    return Mix(Bilinear(x, y, z.low), Bilinear(x, y, z.high), z.share_of_high);
  }
  TOMOSEG_HOST_DEVICE float Trilinear(float x, float y, float z) const {
    return Trilinear(Between(x, size[0]), Between(y, size[1]), Between(z, size[2]));
  }
};

/// Owned voxels on a device, which start as zeros.
template <Executor E, typename T>
class Raster {
 public:
  Raster() = default;
  Raster(E& executor, const Int3& size)
      : buffer_(executor.template Allocate<T>(int64_t{size[0]} * size[1] * size[2])), size_(size) {}

  RasterView<T> view() { return {buffer_.data(), size_}; }
  RasterView<const T> view() const { return {buffer_.data(), size_}; }
  const Int3& size() const { return size_; }
  Shape shape() const { return view().shape(); }

  HostBuffer<T> ToHost(E& executor) && { return executor.ToHost(std::move(buffer_)); }

 private:
  BufferOf<E, T> buffer_;
  Int3 size_ = {};
};

template <Executor E, typename T>
Raster<E, T> Clone(E& executor, RasterView<const T> in) {
  Raster<E, T> clone(executor, in.size);
  const RasterView<T> out = clone.view();
  executor.ForEachVoxel(in.shape(),
                        [=] TOMOSEG_HOST_DEVICE(int, int, int, int64_t i) { out[i] = in[i]; });
  return clone;
}

inline Int3 SizeOf(const Shape& shape) {
  return {static_cast<int>(shape[0]), static_cast<int>(shape[1]), static_cast<int>(shape[2])};
}

}  // namespace tomoseg
