#pragma once

// A volume's grid, as headers hold it.

#include <algorithm>
#include <string>
#include <vector>

#include "engine/core/volume.h"

namespace tomoseg {

inline int DeclaredAxes(const VolumeInfo& info) {
  return std::max(info.shape.Rank(), info.geometry.declared_axes);
}

/// Turns LPS into RAS, and back.
inline Affine FlipLpsRas(const Affine& affine) { return Affine::Scaling({-1, -1, 1}) * affine; }

inline Affine Scaled(const Affine& affine, double factor) {
  return Affine::Scaling({factor, factor, factor}) * affine;
}

inline Vec3 SpacingsMm(const Geometry& geometry) {
  return {geometry.SpacingMm(0), geometry.SpacingMm(1), geometry.SpacingMm(2)};
}

/// Whether x, y and z run along those of the space, and the same way.
bool IsUpright(const Affine& affine);

/// Whether a header needs more than spacings to hold the geometry. An Amira file, for one, has an
/// origin although it does not say which way the patient lies.
bool IsPlaced(const Geometry& geometry);

/// For a format that holds spacings and no more: adds a note if the geometry has more.
void NoteLostPlacement(const Geometry& geometry, std::vector<std::string>& notes);

/// A placement as NRRD and MetaImage hold it: in a space with as many axes as the array.
struct PlacementMatrix {
  /// In units of `unit_mm` millimetres.
  PlacementMatrix(const VolumeInfo& info, double unit_mm);

  int axes;
  std::array<std::array<double, kMaxAxes>, kMaxAxes> steps{};
  std::array<double, kMaxAxes> origin{};
};

}  // namespace tomoseg
