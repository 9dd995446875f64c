#include "engine/vertebra/marrow.h"

#include <algorithm>
#include <cmath>
#include <vector>

namespace tomoseg::vertebra {
namespace {

constexpr double kCellMm = 1.25;
/// No depth beyond this is told apart; the deepest bodies reach about 17 mm.
constexpr int kDeepestCells = 16;
/// What is thinner than this is an arch, a process or the atlas. The scan may have cut off the
/// body and left a thick process, so a cut vertebra must be thicker.
constexpr double kThinnestBodyMm = 4.5, kThinnestCutBodyMm = 7;
/// A body lies no further to the side of the centroid; the atlas's lateral masses do.
constexpr double kMidlineMm = 8;
constexpr double kCortexMm = 3;
/// The core lies deeper than this share of the deepest point's depth, and within so many depths of
/// that point.
constexpr double kCoreDepthShare = 0.45, kCoreReachDepths = 1.3;
constexpr double kImplantHu = 1100, kImplantShare = 0.05;

/// Turns 0 outside and kDeepestCells squared inside into the squared distance to the outside.
void SquaredDepth(Volume<float>& depth) {
  for (int axis = 0; axis < 3; ++axis) {
    const std::vector<float> before(depth.voxels.begin(), depth.voxels.end());
    const int64_t stride = depth.shape.Stride(axis);
    ForEachPoint(Region::Of(depth.shape), [&](const Point& at) {
      const int64_t i = depth.shape.Index(at);
      float& best = depth.voxels[i];
      for (int64_t step = 1; step * step < best; ++step) {
        const float lower = at[axis] >= step ? before[i - step * stride] : 0;
        const float higher = at[axis] + step < depth.shape[axis] ? before[i + step * stride] : 0;
        best = std::min(best, std::min(lower, higher) + static_cast<float>(step * step));
      }
    });
  }
}

}  // namespace

void MeasureMarrow(const VolumeView& ct, const Volume<Label>& labels, const Region& region,
                   Vertebra& vertebra) {
  // Cubic cells along the patient's axes make depth the same whatever the scan's grid.
  const Bounds box_mm = region.bounds().Mapped(labels.geometry.to_patient);
  Affine to_patient = Affine::Scaling({kCellMm, kCellMm, kCellMm});
  to_patient.origin = box_mm.low;
  const Affine to_scan = labels.geometry.to_patient.Inverse() * to_patient;
  const Point last = Nearest((box_mm.high - box_mm.low) * (1 / kCellMm));
  auto depth = Volume<float>::Zeros({{last[0] + 1, last[1] + 1, last[2] + 1, 1}});
  ForEachPointInParallel(Region::Of(depth.shape), [&](const Point& at) {
    const Point voxel = Nearest(to_scan(ToVec3(at)));
    if (labels.shape.Contains(voxel) && labels[voxel] == vertebra.label) {
      depth[at] = kDeepestCells * kDeepestCells;
    }
  });
  SquaredDepth(depth);
  const auto depth_mm = [](float squared) { return (std::sqrt(squared) - 0.5) * kCellMm; };

  Bounds midline_mm = box_mm;
  midline_mm.low.x = vertebra.centroid_mm.x - kMidlineMm;
  midline_mm.high.x = vertebra.centroid_mm.x + kMidlineMm;
  Point deepest{};
  ForEachPoint(Region::Inside(midline_mm.Mapped(to_patient.Inverse()), depth.shape),
               [&](const Point& at) {
                 if (depth[at] > depth[deepest]) deepest = at;
               });
  const double deepest_mm = depth_mm(depth[deepest]);
  if (deepest_mm < (vertebra.cut_by_scan ? kThinnestCutBodyMm : kThinnestBodyMm)) return;
  const Vec3 centre = ToVec3(deepest);
  const double shallowest_mm = std::max(kCortexMm, kCoreDepthShare * deepest_mm);
  const double reach = kCoreReachDepths * deepest_mm / kCellMm;

  double count = 0, sum_hu = 0, implant = 0;
  const Bounds core = Bounds{centre, centre}.Grown({reach, reach, reach});
  ForEachPoint(Region::Inside(core, depth.shape), [&](const Point& at) {
    if (depth_mm(depth[at]) < shallowest_mm || Norm(ToVec3(at) - centre) > reach) return;
    const double hu = ct.Value(ct.shape.Index(Nearest(to_scan(ToVec3(at)))));
    if (!std::isfinite(hu)) return;
    ++count;
    sum_hu += hu;
    implant += hu > kImplantHu;
  });
  if (implant > kImplantShare * count) {
    vertebra.doubts.push_back(Doubt::kImplant);
  } else if (count > 0) {
    vertebra.marrow_hu = sum_hu / count;
  }
}

}  // namespace tomoseg::vertebra
