#pragma once

#include <limits>
#include <map>

#include "engine/core/volume.h"
#include "engine/cpu/executor.h"

namespace tomoseg {

/// The box, along the axes, around some points in space.
struct Bounds {
  static constexpr double kFar = std::numeric_limits<double>::infinity();

  Vec3 low = {kFar, kFar, kFar};
  Vec3 high = {-kFar, -kFar, -kFar};

  void Include(Vec3 point);
  bool Contains(Vec3 point) const;
  Bounds Grown(Vec3 margin) const { return {low - margin, high + margin}; }
  /// The bounds of this box's corners after `map`.
  Bounds Mapped(const Affine& map) const;
  Bounds Within(const Bounds& other) const;
};

/// A box of voxels in a 3D array, from `begin` up to but not including `end`.
struct Region {
  Point begin = {0, 0, 0, 0};
  Point end = {0, 0, 0, 1};

  static Region Of(const Shape& shape) { return {.end = {shape[0], shape[1], shape[2], 1}}; }
  /// The voxels of `shape` whose indices lie within `bounds`.
  static Region Inside(const Bounds& bounds, const Shape& shape);

  Shape shape() const { return {{end[0] - begin[0], end[1] - begin[1], end[2] - begin[2], 1}}; }
  /// Up to the outer faces of its voxels.
  Bounds bounds() const;
  /// The array's index of a voxel that is counted from `begin`.
  Point Absolute(const Point& at) const {
    return {begin[0] + at[0], begin[1] + at[1], begin[2] + at[2], 0};
  }
};

/// The voxel that holds a fractional index.
inline Point Nearest(Vec3 at) {
  return {std::llround(at.x), std::llround(at.y), std::llround(at.z), 0};
}

/// The turn that takes the z axis to `upward` and keeps the y axis square to the old x axis. It is
/// no turn at all unless `upward` has a positive z.
Affine TiltedAxes(Vec3 upward);

/// The smallest region around each label but 0.
std::map<Label, Region> LabelRegions(const Volume<Label>& labels);

template <typename Body>
void ForEachPoint(const Region& region, const Body& body) {
  for (int64_t z = region.begin[2]; z < region.end[2]; ++z) {
    for (int64_t y = region.begin[1]; y < region.end[1]; ++y) {
      for (int64_t x = region.begin[0]; x < region.end[0]; ++x) body(Point{x, y, z, 0});
    }
  }
}

template <typename Body>
void ForEachPointInParallel(const Region& region, const Body& body) {
  const Shape shape = region.shape();
  CpuExecutor().ForEach(shape[1] * shape[2], [&](int64_t row) {
    Point at = region.Absolute({0, row % shape[1], row / shape[1], 0});
    for (; at[0] < region.end[0]; ++at[0]) body(at);
  });
}

/// Calls `body(neighbour, axis)` for the six voxels that share a face with `at`, wherever they lie.
template <typename Body>
void ForEachNeighbour(const Point& at, const Body& body) {
  for (int axis = 0; axis < 3; ++axis) {
    for (const int step : {-1, 1}) {
      Point neighbour = at;
      neighbour[axis] += step;
      body(neighbour, axis);
    }
  }
}

}  // namespace tomoseg
