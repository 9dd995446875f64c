#include "engine/vertebra/carving/box_grid.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace tomoseg::carving {
namespace {

/// The edges of a box, ordered and turned to point as nearly as they can left, back and headward.
std::array<Vec3, 3> UprightEdges(std::array<Vec3, 3> edges) {
  for (int axis = 2; axis >= 0; --axis) {
    const auto alignment = [axis](Vec3 edge) { return std::abs(edge[axis]) / Norm(edge); };
    std::swap(edges[axis],
              *std::ranges::max_element(std::span(edges).first(axis + 1), {}, alignment));
    if (edges[axis][axis] < 0) edges[axis] = edges[axis] * -1;
  }
  return edges;
}

BoxGrid GridOf(const VertebraBox& box) {
  const std::array<Vec3, 3> edges = UprightEdges(box.unit_cube_to_patient.steps);
  const auto count = [](Vec3 edge) { return static_cast<int>(std::lround(Norm(edge) / kVoxelMm)); };
  BoxGrid grid{count(edges[0]), count(edges[1]), count(edges[2])};
  for (int axis = 0; axis < 3; ++axis) {
    grid.to_patient.steps[axis] = edges[axis] * (kVoxelMm / Norm(edges[axis]));
  }
  const Vec3 middle = ToVec3({grid.nx - 1, grid.ny - 1, grid.nz - 1}) * 0.5;
  grid.to_patient.origin = box.Centre() - grid.to_patient.Direction(middle);
  return grid;
}

}  // namespace

std::vector<BoxGrid> GridsOf(std::span<const VertebraBox> boxes) {
  std::vector<BoxGrid> grids;
  int64_t rows = 0;
  int64_t voxels = 0;
  for (const VertebraBox& box : boxes) {
    BoxGrid& grid = grids.emplace_back(GridOf(box));
    grid.first_row = std::exchange(rows, rows + grid.Rows());
    grid.first_voxel = std::exchange(voxels, voxels + grid.Voxels());
  }
  return grids;
}

}  // namespace tomoseg::carving
