#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "engine/core/geometry.h"
#include "engine/vertebra/carving/carving.h"

namespace tomoseg::carving {

/// The edge of the cubic voxels that the method works on (Section I).
inline constexpr double kVoxelMm = 0.98;
inline constexpr int kMaxBoxes = 64;

/// The voxels that fill one box. Of the box's edges, z follows the one that points most to the
/// head, so that slices are the vertebra's own axial planes.
///
/// The arrays of a batch hold its boxes one after another, x varying fastest.
struct BoxGrid {
  int nx = 0, ny = 0, nz = 0;
  Affine to_patient;
  /// Where this box starts in an array of rows, and in one of voxels.
  int64_t first_row = 0, first_voxel = 0;

  TOMOSEG_HOST_DEVICE int Rows() const { return ny * nz; }
  TOMOSEG_HOST_DEVICE int64_t Voxels() const { return int64_t{nx} * Rows(); }
  TOMOSEG_HOST_DEVICE bool HasRow(int y, int z) const {
    return y >= 0 && y < ny && z >= 0 && z < nz;
  }
  TOMOSEG_HOST_DEVICE int64_t Row(int y, int z) const { return first_row + y + int64_t{ny} * z; }
  TOMOSEG_HOST_DEVICE int64_t Voxel(int x, int y, int z) const {
    return first_voxel + x + nx * (y + int64_t{ny} * z);
  }
};

/// A grid for each box, centred in it. The boxes must have passed CheckVertebraBoxes.
std::vector<BoxGrid> GridsOf(std::span<const VertebraBox> boxes);

}  // namespace tomoseg::carving
