#include "engine/vertebra/carving/paste.h"

#include <cmath>

namespace tomoseg::carving {
namespace {

Claimant ClaimantOf(const VolumeInfo& ct, const BoxGrid& grid, Label label) {
  const Affine to_scan = ct.geometry.to_patient.Inverse() * grid.to_patient;
  Claimant claimant{.grid = grid, .scan_to_grid = to_scan.Inverse(), .label = label};
  const Vec3 size = ToVec3({grid.nx, grid.ny, grid.nz});
  const Vec3 centre = to_scan((size - Vec3{1, 1, 1}) * 0.5);
  for (int axis = 0; axis < 3; ++axis) {
    double reach = 0;
    for (int edge = 0; edge < 3; ++edge) {
      reach += std::abs(to_scan.steps[edge][axis]) * size[edge] / 2;
    }
    const auto in_scan = [&](double place) {
      return static_cast<int64_t>(std::clamp<double>(place, 0, ct.shape[axis]));
    };
    claimant.begin[axis] = in_scan(std::ceil(centre[axis] - reach));
    claimant.end[axis] = in_scan(std::floor(centre[axis] + reach) + 1);
  }
  return claimant;
}

}  // namespace

std::vector<Claimant> ClaimantsOf(const VolumeInfo& ct, std::span<const VertebraBox> boxes,
                                  std::span<const BoxGrid> grids) {
  std::vector<Claimant> claimants;
  claimants.reserve(boxes.size());
  for (size_t i = 0; i < boxes.size(); ++i) {
    claimants.push_back(ClaimantOf(ct, grids[i], boxes[i].label));
  }
  std::ranges::sort(claimants, {}, &Claimant::label);
  return claimants;
}

}  // namespace tomoseg::carving
