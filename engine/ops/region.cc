#include "engine/ops/region.h"

#include <algorithm>
#include <functional>
#include <numeric>

namespace tomoseg {

void Bounds::Include(Vec3 point) {
  for (int axis = 0; axis < 3; ++axis) {
    low[axis] = std::min(low[axis], point[axis]);
    high[axis] = std::max(high[axis], point[axis]);
  }
}

bool Bounds::Contains(Vec3 point) const {
  for (int axis = 0; axis < 3; ++axis) {
    if (point[axis] < low[axis] || point[axis] > high[axis]) return false;
  }
  return true;
}

Bounds Bounds::Mapped(const Affine& map) const {
  Bounds mapped;
  for (const double z : {low.z, high.z}) {
    for (const double y : {low.y, high.y}) {
      for (const double x : {low.x, high.x}) mapped.Include(map({x, y, z}));
    }
  }
  return mapped;
}

Bounds Bounds::Within(const Bounds& other) const {
  Bounds shared;
  for (int axis = 0; axis < 3; ++axis) {
    shared.low[axis] = std::max(low[axis], other.low[axis]);
    shared.high[axis] = std::min(high[axis], other.high[axis]);
  }
  return shared;
}

Region Region::Inside(const Bounds& bounds, const Shape& shape) {
  Region region;
  for (int axis = 0; axis < 3; ++axis) {
    const auto size = static_cast<double>(shape[axis]);
    const double begin = std::clamp(std::ceil(bounds.low[axis]), 0.0, size);
    const double end = std::clamp(std::floor(bounds.high[axis]) + 1, begin, size);
    region.begin[axis] = static_cast<int64_t>(begin);
    region.end[axis] = static_cast<int64_t>(end);
  }
  return region;
}

Bounds Region::bounds() const {
  constexpr Vec3 kHalf = {0.5, 0.5, 0.5};
  return {ToVec3(begin) - kHalf, ToVec3(end) - kHalf};
}

Affine TiltedAxes(Vec3 upward) {
  if (upward.z <= 0) return {};
  const auto unit = [](Vec3 v) { return v * (1 / Norm(v)); };
  const Vec3 back = unit(Cross(upward, {1, 0, 0}));
  return {{Cross(back, unit(upward)), back, unit(upward)}};
}

std::map<Label, Region> LabelRegions(const Volume<Label>& labels) {
  std::map<Label, Bounds> bounds;
  const Shape& shape = labels.shape;
  for (int64_t start = 0; start < shape.Count(); start += shape[0]) {
    const Label* const row = labels.voxels.data() + start;
    const Label* const row_end = row + shape[0];
    if (std::accumulate(row, row_end, 0, std::bit_or<>()) == 0) continue;
    for (const Label* run = row; run != row_end;) {
      const Label* const next = std::find_if(run, row_end, [&](Label l) { return l != *run; });
      if (*run != 0) {
        bounds[*run].Include(ToVec3(shape.At(start + (run - row))));
        bounds[*run].Include(ToVec3(shape.At(start + (next - row) - 1)));
      }
      run = next;
    }
  }
  std::map<Label, Region> regions;
  for (const auto& [label, box] : bounds) regions[label] = Region::Inside(box, shape);
  return regions;
}

}  // namespace tomoseg
