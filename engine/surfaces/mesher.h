#pragma once

// Surfaces of labels, by Teem's marching cubes, whose table leaves no holes. A surface passes
// halfway between the voxels that have the label and those that do not, or the volume's outside.

#include <array>
#include <cstdint>
#include <map>
#include <vector>

#include "engine/core/progress.h"
#include "engine/core/volume.h"

namespace tomoseg {

/// Closed: each edge belongs to just two triangles.
struct Mesh {
  /// In the space of Geometry::to_patient.
  std::vector<std::array<float, 3>> vertices;
  /// Counterclockwise as seen from outside.
  std::vector<std::array<uint32_t, 3>> triangles;
};

/// Where a label's surface is.
struct Boundary {
  /// The first voxel of each brick that it crosses. Only these are meshed, so the work goes with
  /// the surface's area and not with its box.
  std::vector<Point> bricks;
  /// Of the label's voxels, where they touch something else. Each makes about two triangles.
  int64_t faces = 0;
};

/// For each label but 0. Here and below, `labels` is one time point with voxels of type Label.
std::map<Label, Boundary> FindBoundaries(const VolumeView& labels);

/// `boundary` has fewer than 2^31 faces.
Mesh MeshOf(const VolumeView& labels, Label label, const Boundary& boundary,
            const Progress& progress = {});

}  // namespace tomoseg
