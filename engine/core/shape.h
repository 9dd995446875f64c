#pragma once

#include <array>
#include <cstdint>
#include <string>

#include "engine/core/host_device.h"

namespace tomoseg {

inline constexpr int kMaxAxes = 4;
inline constexpr int kTimeAxis = 3;
inline constexpr std::array<char, kMaxAxes> kAxisNames = {'x', 'y', 'z', 't'};

/// A voxel's place along x, y, z and time.
using Point = std::array<int64_t, kMaxAxes>;

/// The size of an array whose x varies fastest. Axes that an image lacks have size 1.
struct Shape {
  Point size = {1, 1, 1, 1};

  TOMOSEG_HOST_DEVICE int64_t operator[](int axis) const { return size[axis]; }
  TOMOSEG_HOST_DEVICE int64_t Count() const { return size[0] * size[1] * size[2] * size[3]; }

  /// The distance in the array between neighbours along `axis`.
  TOMOSEG_HOST_DEVICE int64_t Stride(int axis) const {
    int64_t stride = 1;
    for (int lower = 0; lower < axis; ++lower) stride *= size[lower];
    return stride;
  }

  TOMOSEG_HOST_DEVICE int64_t Index(const Point& at) const {
    return at[0] + size[0] * (at[1] + size[1] * (at[2] + size[2] * at[3]));
  }

  TOMOSEG_HOST_DEVICE Point At(int64_t index) const {
    const int64_t row = index / size[0];
    const int64_t plane = row / size[1];
    return {index % size[0], row % size[1], plane % size[2], plane / size[2]};
  }

  TOMOSEG_HOST_DEVICE bool Contains(const Point& at) const {
    for (int axis = 0; axis < kMaxAxes; ++axis) {
      if (at[axis] < 0 || at[axis] >= size[axis]) return false;
    }
    return true;
  }

  /// The number of axes that a file of this shape declares: 2, 3 or 4.
  int Rank() const { return size[3] > 1 ? 4 : size[2] > 1 ? 3 : 2; }

  bool operator==(const Shape&) const = default;
};

/// As in "512x512x275".
inline std::string ToString(const Shape& shape) {
  std::string text = std::to_string(shape[0]);
  for (int axis = 1; axis < shape.Rank(); ++axis) (text += 'x') += std::to_string(shape[axis]);
  return text;
}

}  // namespace tomoseg
