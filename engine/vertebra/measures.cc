#include <algorithm>
#include <functional>
#include <map>

#include "engine/ops/region.h"
#include "engine/vertebra/doubts.h"
#include "engine/vertebra/marrow.h"
#include "engine/vertebra/spine.h"

namespace tomoseg {
namespace {

constexpr double kBoxMarginMm = 3;
/// Less contact with the scan's edge than this is the tip of a process at most.
constexpr double kSmallestCutMm2 = 25;

/// Whether the scan ends between a voxel and its neighbour: at the grid's edge, or at the padding
/// around a reconstructed circle or a reformatted slab. Unlike lung, padding is free of noise.
bool ScanEndsAfter(const VolumeView& ct, Point at, int axis, int64_t step) {
  constexpr double kPaddingHu = -1000;
  constexpr int kBlendedVoxels = 1, kPaddingVoxels = 2;
  at[axis] += step;
  if (!ct.shape.Contains(at)) return true;
  at[axis] += step * kBlendedVoxels;
  std::optional<double> padding_hu;
  for (int i = 0; i < kPaddingVoxels && ct.shape.Contains(at); ++i, at[axis] += step) {
    const double hu = ct.Value(ct.shape.Index(at));
    if (hu > kPaddingHu || hu != padding_hu.value_or(hu)) return false;
    padding_hu = hu;
  }
  return padding_hu.has_value();
}

Vertebra MeasureShape(const VolumeView& ct, const Volume<Label>& labels, Label label,
                      const Region& region) {
  const Geometry& grid = labels.geometry;
  const std::array<Vec3, 3>& steps = grid.to_patient.steps;
  double count = 0, cut_mm2 = 0, cut_across_mm2 = 0;
  Vec3 sum;
  ForEachPoint(region, [&](const Point& at) {
    if (labels[at] != label) return;
    ++count;
    sum = sum + ToVec3(at);
    ForEachNeighbour(at, [&](const Point& next, int axis) {
      if (labels.shape.Contains(next) && labels[next] != 0) return;
      if (ScanEndsAfter(ct, at, axis, next[axis] - at[axis])) {
        const Vec3 face_mm2 = Cross(steps[(axis + 1) % 3], steps[(axis + 2) % 3]);
        cut_mm2 += Norm(face_mm2);
        cut_across_mm2 += std::abs(face_mm2.z);
      }
    });
  });
  return {.label = label,
          .name = LevelName(label),
          .centroid_mm = grid.to_patient(sum * (1 / count)),
          .volume_mm3 = count * grid.VoxelVolumeMm3(),
          .cut_by_scan = cut_mm2 >= kSmallestCutMm2,
          .cut_across_mm2 = cut_across_mm2};
}

Affine BoxAround(const Volume<Label>& labels, Label label, const Region& region, Vec3 upward) {
  const Affine axes = TiltedAxes(upward);
  const Affine to_axes = axes.Inverse() * labels.geometry.to_patient;
  Bounds bounds_mm;
  ForEachPoint(region, [&](const Point& at) {
    if (labels[at] == label) bounds_mm.Include(to_axes(ToVec3(at)));
  });
  bounds_mm = bounds_mm.Grown({kBoxMarginMm, kBoxMarginMm, kBoxMarginMm});
  Affine from_cube = Affine::Scaling(bounds_mm.high - bounds_mm.low);
  from_cube.origin = bounds_mm.low;
  return axes * from_cube;
}

}  // namespace

std::vector<Vertebra> MeasureVertebrae(const VolumeView& ct, const Volume<Label>& labels,
                                       const Progress& progress) {
  const std::map<Label, Region> regions = LabelRegions(labels);
  std::vector<Vertebra> vertebrae;
  for (const auto& [label, region] : regions) {
    vertebrae.push_back(MeasureShape(ct, labels, label, region));
    vertebra::MeasureMarrow(ct, labels, region, vertebrae.back());
    progress.Report(static_cast<double>(vertebrae.size()) / regions.size());
  }
  std::ranges::sort(vertebrae, std::greater(),
                    [](const Vertebra& vertebra) { return vertebra.centroid_mm.z; });

  for (size_t i = 0; i < vertebrae.size(); ++i) {
    // A stump's centroid lies off the spine's line.
    const auto centroid_mm = [&](size_t neighbour) {
      const bool usable = neighbour < vertebrae.size() && !vertebra::IsStump(vertebrae, neighbour);
      return vertebrae[usable ? neighbour : i].centroid_mm;
    };
    const Vec3 upward =
        vertebra::IsStump(vertebrae, i) ? Vec3{} : centroid_mm(i - 1) - centroid_mm(i + 1);
    const Label label = vertebrae[i].label;
    vertebrae[i].box_mm = BoxAround(labels, label, regions.at(label), upward);
  }
  vertebra::AddDoubts(vertebrae);
  return vertebrae;
}

}  // namespace tomoseg
