#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "engine/core/geometry.h"
#include "engine/core/shape.h"
#include "engine/dicom/source_slices.h"
#include "engine/dicom/stack.h"

namespace tomoseg::dicom {

/// The even, right-angled lattice on which a stack becomes a volume. Its axes are the frames' rows,
/// columns and normal, its pixels are theirs, and it covers every frame.
struct Grid {
  Shape shape;
  Geometry geometry;
  /// The voxel index of the first pixel of each of the stack's frames, free of rounding noise.
  std::vector<Vec3> frame_origins;
  /// Whether the planes are anything but the frames themselves.
  bool is_resampled = false;
  std::vector<std::string> notes;
};

/// Refuses a stack with missing slices unless `fill_gaps`, and a grid beyond `most_voxels`.
Grid FitGrid(const Stack& stack, bool fill_gaps, int64_t most_voxels);

SourceSlices SourceSlicesOf(const Stack& stack, const Grid& grid);

}  // namespace tomoseg::dicom
