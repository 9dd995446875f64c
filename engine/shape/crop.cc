#include "engine/shape/crop.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <mutex>
#include <numeric>
#include <utility>

#include "base/error.h"

namespace tomoseg::shapes {

Crop::Crop(const VolumeInfo& frame, const Region& region)
    : frame_(frame), region_(region), lattice_(region.shape(), frame.geometry) {}

template <typename Body>
void Crop::ForEachRow(const Body& body) const {
  const Shape box = region_.shape();
  CpuExecutor().ForEach(box[1] * box[2], [&](int64_t row) {
    const Point first = region_.Absolute({0, row % box[1], row / box[1], 0});
    body(frame_.shape.Index(first), row * box[0], box[0]);
  });
}

HostBuffer<Grey> Crop::GreyOf(const VolumeView& image, GreyRange range) const {
  HostBuffer<Grey> grey(lattice_.Count());
  const double scale = kGreyLevels / (range.high - range.low);
  image.Visit([&](const auto* voxels) {
    ForEachRow([&](int64_t from, int64_t to, int64_t length) {
      std::transform(voxels + from, voxels + from + length, &grey[to], [=](auto value) {
        const double level = (static_cast<double>(value) - range.low) * scale;
        return static_cast<Grey>(Clamp(level + (kGreyLevels + 1) / 2.0, 0.0, 2.0 * kGreyLevels));
      });
    });
  });
  return grey;
}

HostBuffer<Label> Crop::LabelsOf(const VolumeView& labels) const {
  HostBuffer<Label> cropped(lattice_.Count());
  ForEachRow([&](int64_t from, int64_t to, int64_t length) {
    std::copy_n(static_cast<const Label*>(labels.data) + from, length, &cropped[to]);
  });
  return cropped;
}

Volume<Label> Crop::Uncropped(HostBuffer<Label> labels) const {
  if (region_.shape() == frame_.shape) return {frame_.shape, frame_.geometry, std::move(labels)};
  auto whole = Volume<Label>::Zeros(frame_.shape, frame_.geometry);
  ForEachRow([&](int64_t to, int64_t from, int64_t length) {
    std::copy_n(&labels[from], length, &whole.voxels[to]);
  });
  return whole;
}

void CheckFrame(const VolumeInfo& image, const VolumeInfo& labels) {
  if (image.shape[kTimeAxis] > 1) throw Refusal("active shapes take one time point at a time");
  if (labels.type != VoxelTypeOf<Label>()) throw Refusal("the labels are not 16-bit");
  if (labels.shape != image.shape) {
    throw Refusal(fmt::format("the labels are {} but the image is {}", ToString(labels.shape),
                              ToString(image.shape)));
  }
}

Bounds Union(Bounds a, const Bounds& b) {
  if (IsEmpty(b)) return a;
  a.Include(b.low);
  a.Include(b.high);
  return a;
}

Bounds LabelledBounds(const VolumeView& labels) {
  const Shape& shape = labels.shape;
  Bounds bounds;
  std::mutex mutex;
  ParallelRanges(shape[1] * shape[2], [&](int64_t first_row, int64_t end_row) {
    Bounds part;
    for (int64_t row = first_row; row < end_row; ++row) {
      const Label* const voxels = static_cast<const Label*>(labels.data) + row * shape[0];
      if (std::accumulate(voxels, voxels + shape[0], 0, std::bit_or<>()) == 0) continue;
      int64_t low = 0;
      int64_t high = shape[0] - 1;
      while (voxels[low] == 0) ++low;
      while (voxels[high] == 0) --high;
      for (const int64_t x : {low, high}) part.Include(ToVec3({x, row % shape[1], row / shape[1]}));
    }
    const std::scoped_lock lock(mutex);
    bounds = Union(bounds, part);
  });
  return bounds;
}

Region ReachOf(const VolumeInfo& frame, const Bounds& bounds) {
  if (IsEmpty(bounds)) return Region::Of(frame.shape);
  const double reach_mm = kReach * Lattice(frame.shape, frame.geometry).finest_mm;
  Vec3 margin;
  for (int axis = 0; axis < 3; ++axis) {
    if (frame.shape[axis] > 1) margin[axis] = std::ceil(reach_mm / frame.geometry.SpacingMm(axis));
  }
  return Region::Inside(bounds.Grown(margin), frame.shape);
}

}  // namespace tomoseg::shapes
