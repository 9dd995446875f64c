// What is settled before carving starts: whether the boxes make sense, and the memory they need.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>
#include <string>

#include "base/error.h"
#include "engine/vertebra/carving/carving.h"
#include "engine/vertebra/carving/forward_backward.h"
#include "engine/vertebra/carving/selection.h"

namespace tomoseg {
namespace carving {
namespace {

constexpr double kShortestEdgeMm = 5;
constexpr double kLongestEdgeMm = 250;
static_assert(kLongestEdgeMm / kVoxelMm <= BitRow::kBits);
/// The volume of a box over the product of its edges. A gantry tilt of 30 degrees gives 0.87.
constexpr double kLeastSquareness = 0.5;
/// Over twice what the boxes of a whole spine hold.
constexpr double kMostLitres = 32;

/// Whether two boxes meet, each given as a map from the unit cube. If they do not, a plane parts
/// them that is parallel to two of their six edges.
bool Meet(const Affine& a, const Affine& b) {
  const std::array edges = {a.steps[0], a.steps[1], a.steps[2], b.steps[0], b.steps[1], b.steps[2]};
  const Vec3 between_centres = a({0.5, 0.5, 0.5}) - b({0.5, 0.5, 0.5});
  for (size_t i = 0; i < edges.size(); ++i) {
    for (size_t j = 0; j < i; ++j) {
      const Vec3 normal = Cross(edges[i], edges[j]);
      double reach = 0;
      for (const Vec3& edge : edges) reach += std::abs(Dot(edge, normal)) / 2;
      if (std::abs(Dot(between_centres, normal)) > reach) return false;
    }
  }
  return true;
}

/// The map from the unit cube to the outer faces of the scan's voxels.
Affine ExtentOf(const VolumeInfo& ct) {
  Affine to_index = Affine::Scaling(ToVec3(ct.shape.size));
  to_index.origin = {-0.5, -0.5, -0.5};
  return ct.geometry.to_patient * to_index;
}

void CheckBox(const VolumeInfo& ct, const VertebraBox& box) {
  const auto refuse = [&](const std::string& fault, Refusal::Kind kind = Refusal::Kind::kInvalid) {
    throw Refusal(kind, fmt::format("the box with label {} {}", box.label, fault));
  };
  const Affine& place = box.unit_cube_to_patient;
  if (box.label == 0) refuse("would be background: labels start at 1");
  if (!std::isfinite(Norm(box.Centre()))) refuse("has a coordinate that is not a finite number");
  double edge_product = 1;
  for (const Vec3& edge : place.steps) {
    const double length_mm = Norm(edge);
    if (length_mm < kShortestEdgeMm) {
      refuse(fmt::format("has an edge of {:.4g} mm, under the least of {} mm", length_mm,
                         kShortestEdgeMm));
    }
    if (length_mm > kLongestEdgeMm) {
      refuse(fmt::format("has an edge of {:.4g} mm, over the limit of {} mm", length_mm,
                         kLongestEdgeMm),
             Refusal::Kind::kTooLarge);
    }
    edge_product *= length_mm;
  }
  if (std::abs(place.Determinant()) < kLeastSquareness * edge_product) {
    refuse("is flattened: its edges are far from perpendicular");
  }
  if (!Meet(place, ExtentOf(ct))) refuse("lies wholly outside the scan");
}

}  // namespace
}  // namespace carving

void CheckVertebraBoxes(const VolumeInfo& ct, std::span<const VertebraBox> boxes) {
  using namespace carving;
  if (ct.shape[kTimeAxis] > 1) {
    throw Refusal(
        fmt::format("carving needs one time point, and the scan has {}", ct.shape[kTimeAxis]));
  }
  if (!std::isnormal(ct.geometry.VoxelVolumeMm3()) ||
      !std::isfinite(Norm(ct.geometry.to_patient.origin))) {
    throw Refusal("the scan's voxels have no volume or no place");
  }
  if (boxes.size() > kMaxBoxes) {
    throw Refusal(Refusal::Kind::kTooLarge,
                  fmt::format("there are {} boxes, over the limit of {}", boxes.size(), kMaxBoxes));
  }
  std::set<Label> labels;
  double litres = 0;
  for (const VertebraBox& box : boxes) {
    CheckBox(ct, box);
    if (!labels.insert(box.label).second) {
      throw Refusal(fmt::format("two boxes have the label {}", box.label));
    }
    litres += std::abs(box.unit_cube_to_patient.Determinant()) / 1e6;
  }
  if (litres > kMostLitres) {
    throw Refusal(Refusal::Kind::kTooLarge,
                  fmt::format("the boxes hold {:.1f} litres together, over the limit of {}", litres,
                              kMostLitres));
  }
}

int64_t CarvingMemoryBytes(const VolumeInfo& ct, std::span<const VertebraBox> boxes) {
  using namespace carving;
  CheckVertebraBoxes(ct, boxes);
  // The image, and for a chain through every voxel its path, levels, posteriors and classes.
  constexpr int64_t kPerVoxel =
      sizeof(int16_t) + sizeof(uint32_t) + sizeof(Level) + sizeof(float) + sizeof(uint8_t);
  constexpr int64_t kMostMasks = 12;
  constexpr int64_t kPerRow = kMostMasks * sizeof(BitRow) + sizeof(Summary);
  constexpr int64_t kPerCluster = sizeof(Cluster) + (kNeighbourSlots + 2) * sizeof(uint32_t);
  // The chain's tables, and as much again for histograms, balls and other small arrays.
  constexpr int64_t kPerBox = 2 * sizeof(ChainTables);

  int64_t bytes = ct.Bytes() + ct.shape.Count() * sizeof(Label);
  // Every box has room for as many clusters, and later segments, as the largest needs.
  int64_t most_padded = 0;
  for (const BoxGrid& grid : GridsOf(boxes)) {
    bytes += grid.Voxels() * kPerVoxel + grid.Rows() * kPerRow + kPerBox;
    const int64_t clusters = Cells(grid, kCoarseLayers).Count() * kPerCluster;
    const int64_t segments = ChainExtent{0, grid.Voxels()}.Segments() * sizeof(Segment);
    most_padded = std::max({most_padded, clusters, segments});
  }
  return bytes + most_padded * std::ssize(boxes);
}

}  // namespace tomoseg
