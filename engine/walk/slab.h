#pragma once

#include <cstdint>

#include "engine/core/shape.h"

namespace tomoseg {

/// The part of an image that is made ready for walks: whole planes across its last axis, which are
/// the voxels from `first` up to `end`.
///
/// A walk may go as far as it has steps, though hardly any does. So where the image goes on, the
/// slab's outermost plane is a trap: a walk that enters it stays, and leaves a hit there. With no
/// hit in a trap, the hits are those of the whole image.
struct WalkSlab {
  int64_t first = 0;
  int64_t end = 0;
  /// Without the traps.
  int64_t inner_first = 0;
  int64_t inner_end = 0;

  static WalkSlab Whole(const Shape& shape) { return {0, shape.Count(), 0, shape.Count()}; }

  /// The planes from that of voxel `low` to that of voxel `high`, and `margin` more on each side.
  static WalkSlab Around(const Shape& shape, int64_t low, int64_t high, int64_t margin) {
    const int64_t plane = shape.Stride(shape.Rank() - 1);
    WalkSlab slab = Whole(shape);
    if (const int64_t first = (low / plane - margin) * plane; first > plane) {
      slab.inner_first = first;
      slab.first = first - plane;
    }
    if (const int64_t end = (high / plane + 1 + margin) * plane; end + plane < shape.Count()) {
      slab.inner_end = end;
      slab.end = end + plane;
    }
    return slab;
  }

  TOMOSEG_HOST_DEVICE bool Contains(int64_t index) const { return index >= first && index < end; }
  /// Of a voxel in the slab.
  TOMOSEG_HOST_DEVICE bool IsTrap(int64_t index) const {
    return index < inner_first || index >= inner_end;
  }
};

}  // namespace tomoseg
