#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>

#include "engine/core/geometry.h"
#include "engine/ops/raster.h"

namespace tomoseg::shapes {

inline int64_t CountOf(const Int3& size) { return int64_t{size[0]} * size[1] * size[2]; }

/// The voxels' arrangement. Axes of size 1 come last, which moves no voxel in memory.
struct Lattice {
  Int3 size = {1, 1, 1};
  /// In units of the finest axis, and 1 for an axis of size 1.
  Float3 spacing = {1, 1, 1};
  double finest_mm = std::numeric_limits<double>::infinity();

  Lattice(const Shape& shape, const Geometry& geometry) {
    for (int axis = 0; axis < 3; ++axis) {
      if (shape[axis] == 1 && shape.Count() > 1) continue;
      finest_mm = std::min(finest_mm, geometry.SpacingMm(axis));
    }
    for (int axis = 0, kept = 0; axis < 3; ++axis) {
      if (shape[axis] == 1) continue;
      size[kept] = static_cast<int>(shape[axis]);
      spacing[kept++] = static_cast<float>(geometry.SpacingMm(axis) / finest_mm);
    }
  }

  int64_t Count() const { return CountOf(size); }

  /// The block of voxels that is nearest to a cube whose edge is `length` of the finest.
  Int3 Cube(int length) const {
    Int3 block;
    for (int axis = 0; axis < 3; ++axis) {
      block[axis] = Clamp(static_cast<int>(std::lround(length / spacing[axis])), 1, size[axis]);
    }
    return block;
  }
};

/// A few voxels that one thread goes through, from `begin` up to but not including `end`.
struct Box {
  Int3 begin;
  Int3 end;

  /// Block number `at` of those that tile an array of `size`.
  TOMOSEG_HOST_DEVICE static Box OfBlock(const Int3& at, const Int3& block, const Int3& size) {
    Box box;
    TOMOSEG_UNROLL
    for (int axis = 0; axis < 3; ++axis) {
      box.begin[axis] = at[axis] * block[axis];
      box.end[axis] = Min(box.begin[axis] + block[axis], size[axis]);
    }
    return box;
  }

  /// What lies inside an array of `size`, from `before` voxels before `at` to `after` after it.
  TOMOSEG_HOST_DEVICE static Box Around(const Int3& at, const Int3& size,
                                        const Int3& before = {1, 1, 1}, int after = 1) {
    Box box;
    TOMOSEG_UNROLL
    for (int axis = 0; axis < 3; ++axis) {
      box.begin[axis] = Max(at[axis] - before[axis], 0);
      box.end[axis] = Min(at[axis] + after + 1, size[axis]);
    }
    return box;
  }

  TOMOSEG_HOST_DEVICE Int3 Centre() const {
    return {(begin[0] + end[0]) / 2, (begin[1] + end[1]) / 2, (begin[2] + end[2]) / 2};
  }

  template <typename Body>
  TOMOSEG_HOST_DEVICE void ForEach(const Body& body) const {
    for (int z = begin[2]; z < end[2]; ++z) {
      for (int y = begin[1]; y < end[1]; ++y) {
        for (int x = begin[0]; x < end[0]; ++x) body(Int3{x, y, z});
      }
    }
  }
};

}  // namespace tomoseg::shapes
