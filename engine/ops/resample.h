#pragma once

#include <cstdint>

#include "engine/core/volume.h"

namespace tomoseg {

/// The value of a 3D array at a fractional index. `read(index)` gives an element, which need only
/// support + and scaling; elements beyond the array are `outside`.
template <typename T, typename Read>
T Trilinear(const Shape& shape, Vec3 at, const T& outside, const Read& read) {
  std::array<int64_t, 3> low{};
  std::array<float, 3> share{};
  bool all_inside = true;
  for (int axis = 0; axis < 3; ++axis) {
    if (at[axis] <= -1 || at[axis] >= shape[axis]) return outside;
    low[axis] = static_cast<int64_t>(at[axis] + 1) - 1;  // Much faster than std::floor.
    share[axis] = static_cast<float>(at[axis] - low[axis]);
    all_inside &= low[axis] >= 0 && low[axis] + 1 < shape[axis];
  }
  const auto blend = [&](const auto& corner) -> T {
    const auto mix = [&](int axis, const T& a, const T& b) {
      return a * (1 - share[axis]) + b * share[axis];
    };
    const auto row = [&](int y, int z) { return mix(0, corner(0, y, z), corner(1, y, z)); };
    return mix(2, mix(1, row(0, 0), row(1, 0)), mix(1, row(0, 1), row(1, 1)));
  };
  if (all_inside) {
    const int64_t first = shape.Index({low[0], low[1], low[2], 0});
    return blend([&](int x, int y, int z) { return read(first + shape.Index({x, y, z, 0})); });
  }
  return blend([&](int x, int y, int z) -> T {
    const Point corner = {low[0] + x, low[1] + y, low[2] + z, 0};
    return shape.Contains(corner) ? read(shape.Index(corner)) : outside;
  });
}

template <typename T>
T Trilinear(const Volume<T>& volume, Vec3 at, const T& outside) {
  return Trilinear(volume.shape, at, outside, [&](int64_t i) { return volume.voxels[i]; });
}

/// A 3D image on another grid. Each voxel is interpolated linearly, and averaged from several
/// samples where one would skip voxels of the image. `lowest` replaces lower values, NaN and all
/// that lies outside the image, so that a scanner's padding does not blend into tissue.
Volume<float> Resample(const VolumeView& image, const Shape& shape, const Affine& to_patient,
                       float lowest);

}  // namespace tomoseg
