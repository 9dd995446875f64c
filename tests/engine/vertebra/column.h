#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "engine/ops/region.h"
#include "engine/vertebra/spine.h"

namespace tomoseg {

/// A CT of soft tissue with 1 mm voxels, and labels, into which tests paint a spine of cylinders.
/// The z axis runs through its middle, and z = 0 is the lowest slice.
struct Column {
  static constexpr int kMarrowHu = 150, kCortexHu = 700;
  static constexpr double kRadiusMm = 20, kHeightMm = 24, kPitchMm = 28;

  explicit Column(int64_t slices)
      : ct(Volume<int16_t>::Zeros({{71, 71, slices, 1}}, {{.origin = {-35, -35, 0}}})),
        labels(Volume<Label>::Zeros(ct.shape, ct.geometry)) {}

  /// A column that `count` bodies fill from end to end.
  static Column Of(int count) {
    Column column(count * static_cast<int>(kPitchMm) + 1);
    for (int i = count - 1; i >= 0; --i) column.AddBody(kPitchMm * i + 2.5);
    return column;
  }

  template <typename Inside>
  void Paint(Label label, int hu, const Inside& inside) {
    ForEachPoint(Region::Of(ct.shape), [&](const Point& at) {
      if (!inside(ct.geometry.to_patient(ToVec3(at)))) return;
      labels[at] = label;
      ct[at] = static_cast<int16_t>(hu);
    });
  }

  /// Paints marrow inside 2 mm of cortex, with the next label.
  Label AddBody(double bottom_mm, double height_mm = kHeightMm, double radius_mm = kRadiusMm) {
    ++last_label;
    for (const int inset : {0, 2}) {
      Paint(last_label, inset == 0 ? kCortexHu : kMarrowHu, [&](Vec3 p) {
        return std::hypot(p.x, p.y) < radius_mm - inset && p.z > bottom_mm + inset &&
               p.z < bottom_mm + height_mm - inset;
      });
    }
    return last_label;
  }

  Spine Analyse(const SpineOptions& options = {}) const {
    Spine spine = {Volume<Label>::Zeros(ct.shape, ct.geometry),
                   MeasureVertebrae(ct.View(), labels)};
    std::ranges::copy(labels.voxels, spine.labels.voxels.begin());
    NameVertebrae(ct.View(), options, spine);
    return spine;
  }

  Volume<int16_t> ct;
  Volume<Label> labels;
  Label last_label = 0;
};

}  // namespace tomoseg
