#pragma once

#include <cstdint>

#include "engine/core/shape.h"

namespace tomoseg {

/// The order of voxels in the arrays that walks read and write. A cube of 8x8x8 voxels is
/// contiguous, and its cells fill one page, so a walk seldom leaves the pages and cache lines that
/// it has just used. A thin image, which padding would inflate, keeps its rows instead.
class Bricks {
 public:
  static constexpr int kSideBits = 3;

  explicit Bricks(const Shape& shape) : grid_(shape) {
    constexpr int64_t kSide = 1 << kSideBits;
    Shape bricked = shape;
    for (int axis = 0; axis < 3; ++axis) {
      if (shape[axis] < 2 * kSide) return;
      bricked.size[axis] = (shape[axis] + kSide - 1) / kSide;
    }
    if (bricked.Count() << (3 * kSideBits) > UINT32_MAX) return;
    grid_ = bricked;
    bits_ = kSideBits;
  }

  /// With the padding.
  int64_t Count() const { return grid_.Count() << (3 * bits_); }

  TOMOSEG_HOST_DEVICE uint32_t Position(const Point& at) const {
    int64_t position = grid_.Index({at[0] >> bits_, at[1] >> bits_, at[2] >> bits_, at[3]});
    for (int axis = 2; axis >= 0; --axis) position = position << bits_ | (at[axis] & Mask());
    return static_cast<uint32_t>(position);
  }

  /// Outside the image if `position` is padding.
  TOMOSEG_HOST_DEVICE Point At(uint32_t position) const {
    Point at{};
    uint32_t brick = position >> (3 * bits_);
    for (int axis = 0; axis < 3; ++axis) {
      const auto bricks = static_cast<uint32_t>(grid_[axis]);
      at[axis] = (brick % bricks) << bits_ | ((position >> (axis * bits_)) & Mask());
      brick /= bricks;
    }
    at[kTimeAxis] = brick;
    return at;
  }

  /// A step forward along `axis` adds Stride to a position. If that carries into the bit kSideBits
  /// above it, the step has left the brick and adds Leap too.
  uint32_t Stride(int axis) const {
    return bits_ > 0 && axis != kTimeAxis ? 1U << (axis * bits_) : BrickStride(axis);
  }
  uint32_t Leap(int axis) const {
    return bits_ > 0 && axis != kTimeAxis ? BrickStride(axis) - (Stride(axis) << bits_) : 0;
  }

 private:
  TOMOSEG_HOST_DEVICE uint32_t Mask() const { return (1U << bits_) - 1; }
  uint32_t BrickStride(int axis) const { return grid_.Stride(axis) << (3 * bits_); }

  /// Of the bricks.
  Shape grid_;
  int bits_ = 0;
};

}  // namespace tomoseg
