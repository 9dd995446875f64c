#include "engine/io/grid.h"

namespace tomoseg {

bool IsUpright(const Affine& affine) {
  for (int axis = 0; axis < 3; ++axis) {
    const Vec3 step = affine.steps[axis];
    if (Norm(step * (1 / Norm(step)) - Affine().steps[axis]) > 1e-6) return false;
  }
  return true;
}

bool IsPlaced(const Geometry& geometry) {
  return geometry.known == Geometry::Known::kPlacement || geometry.to_patient.origin != Vec3{} ||
         !IsUpright(geometry.to_patient);
}

void NoteLostPlacement(const Geometry& geometry, std::vector<std::string>& notes) {
  if (geometry.to_patient.origin == Vec3{} && IsUpright(geometry.to_patient)) return;
  notes.emplace_back(
      "the output's format cannot hold the origin and orientation: it matches the input voxel for "
      "voxel");
}

PlacementMatrix::PlacementMatrix(const VolumeInfo& info, double unit_mm)
    : axes(DeclaredAxes(info)) {
  const Affine affine = Scaled(info.geometry.to_patient, 1 / unit_mm);
  const bool leaves_plane =
      affine.steps[0].z != 0 || affine.steps[1].z != 0 || affine.origin.z != 0;
  if (leaves_plane) axes = std::max(axes, 3);
  for (int row = 0; row < 3; ++row) {
    // Adding zero turns -0 into 0.
    for (int axis = 0; axis < 3; ++axis) steps[axis][row] = affine.steps[axis][row] + 0.0;
    origin[row] = affine.origin[row] + 0.0;
  }
  steps[kTimeAxis][kTimeAxis] = info.geometry.time_step_s > 0 ? info.geometry.time_step_s : 1;
}

}  // namespace tomoseg
