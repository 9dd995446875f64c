#include "engine/vertebra/atlas.h"

#include <algorithm>
#include <array>
#include <numbers>
#include <vector>

#include "engine/ops/region.h"

namespace tomoseg::vertebra {
namespace {

constexpr double kSmallestAtlasMm3 = 4000, kLargestAtlasMm3 = 25000;
/// The dens is what lies above this height over the ring's middle plane.
constexpr double kDensFromMm = -2;
/// A pair of articular processes is far wider than a dens.
constexpr double kSmallestDensMm3 = 120, kLargestDensMm3 = 3000, kWidestDensRmsMm = 6.5;
/// How far the dens stands in front of the ring's centroid, and at most to its side.
constexpr double kLeastForwardMm = 2, kMostSidewaysMm = 7;
/// The ring must be seen in all directions from the dens but one: the arch may be cleft behind.
constexpr int kSectors = 12;
constexpr double kThinnestSectorMm3 = 20;
/// A body would lie around the peg's axis, where the atlas has next to no bone.
constexpr double kAxisRadiusMm = 4, kMostOnAxisMm3 = 100;

/// The voxels of `vertebra`, in millimetres from `origin_mm`.
std::vector<Vec3> PointsOf(const Volume<Label>& labels, const Vertebra& vertebra, Vec3 origin_mm) {
  const Affine& to_patient = labels.geometry.to_patient;
  const Bounds box = Bounds{{0, 0, 0}, {1, 1, 1}}.Mapped(to_patient.Inverse() * vertebra.box_mm);
  std::vector<Vec3> points;
  ForEachPoint(Region::Inside(box, labels.shape), [&](const Point& at) {
    if (labels[at] == vertebra.label) points.push_back(to_patient(ToVec3(at)) - origin_mm);
  });
  return points;
}

/// Unit axes whose last is the upward normal of the plane that fits `points` best, by height.
Affine PlaneThrough(const std::vector<Vec3>& points) {
  double xx = 0, xy = 0, yy = 0, xz = 0, yz = 0;
  for (const Vec3 p : points) {
    xx += p.x * p.x;
    xy += p.x * p.y;
    yy += p.y * p.y;
    xz += p.x * p.z;
    yz += p.y * p.z;
  }
  return TiltedAxes({yz * xy - xz * yy, xz * xy - yz * xx, xx * yy - xy * xy});
}

}  // namespace

bool IsAtlasAroundDens(const Volume<Label>& labels, const Vertebra& upper, const Vertebra& lower) {
  if (upper.volume_mm3 < kSmallestAtlasMm3 || upper.volume_mm3 > kLargestAtlasMm3) return false;
  const double voxel_mm3 = labels.geometry.VoxelVolumeMm3();
  const std::vector<Vec3> ring = PointsOf(labels, upper, upper.centroid_mm);
  const Affine to_plane = PlaneThrough(ring).Inverse();

  double count = 0, squares_mm2 = 0;
  Vec3 sum_mm;
  for (const Vec3 point : PointsOf(labels, lower, upper.centroid_mm)) {
    const Vec3 p = to_plane(point);
    if (p.z < kDensFromMm) continue;
    ++count;
    sum_mm = sum_mm + Vec3{p.x, p.y, 0};
    squares_mm2 += p.x * p.x + p.y * p.y;
  }
  if (count * voxel_mm3 < kSmallestDensMm3 || count * voxel_mm3 > kLargestDensMm3) return false;
  const Vec3 dens_mm = sum_mm * (1 / count);
  if (squares_mm2 / count - Dot(dens_mm, dens_mm) > kWidestDensRmsMm * kWidestDensRmsMm ||
      -dens_mm.y < kLeastForwardMm || std::abs(dens_mm.x) > kMostSidewaysMm) {
    return false;
  }

  std::array<double, kSectors> sectors_mm3{};
  double on_axis_mm3 = 0;
  for (const Vec3 point : ring) {
    const Vec3 p = to_plane(point) - dens_mm;
    if (std::hypot(p.x, p.y) < kAxisRadiusMm) on_axis_mm3 += voxel_mm3;
    const double turns = 1 + std::atan2(p.y, p.x) / (2 * std::numbers::pi);
    sectors_mm3[static_cast<int>(turns * kSectors) % kSectors] += voxel_mm3;
  }
  const auto is_open = [](double bone_mm3) { return bone_mm3 < kThinnestSectorMm3; };
  return on_axis_mm3 <= kMostOnAxisMm3 && std::ranges::count_if(sectors_mm3, is_open) <= 1;
}

}  // namespace tomoseg::vertebra
