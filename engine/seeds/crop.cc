#include "engine/seeds/crop.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "base/error.h"

namespace tomoseg {
namespace {

/// Calls `body(index in the part, index in the whole)` for the first voxel of each row of `part`.
template <typename Body>
void ForEachRow(const Shape& part, const Shape& whole, const Region& region, const Body& body) {
  CpuExecutor().ForEach(part.Count() / part[0], [&](int64_t row) {
    const Point at = part.At(row * part[0]);
    body(row * part[0], whole.Index(Moved(region.Absolute(at), kTimeAxis, at[kTimeAxis])));
  });
}

template <typename T>
Volume<T> Pasted(const Volume<T>& part, const VolumeInfo& info, const Region& region, T outside) {
  auto whole = Volume<T>::Zeros(info.shape, info.geometry);
  if (outside != 0) {
    CpuExecutor().ForEach(info.shape.Count(), [&](int64_t i) { whole.voxels[i] = outside; });
  }
  ForEachRow(part.shape, whole.shape, region, [&](int64_t from, int64_t to) {
    std::copy_n(&part.voxels[from], part.shape[0], &whole.voxels[to]);
  });
  return whole;
}

}  // namespace

Crop::Crop(const VolumeInfo& whole, const Region& region) : whole_(whole), region_(region) {
  for (int axis = 0; axis < 3; ++axis) {
    const auto range =
        fmt::format("{}:{} along {}", region.begin[axis], region.end[axis], kAxisNames[axis]);
    if (region.begin[axis] < 0 ||
        std::max(region.begin[axis] + 1, region.end[axis]) > whole.shape[axis]) {
      throw Refusal(fmt::format("the region {} reaches outside the image, which is {}", range,
                                ToString(whole.shape)));
    }
    if (region.end[axis] <= region.begin[axis]) {
      throw Refusal(fmt::format("the region {} is empty", range));
    }
  }
}

VolumeInfo Crop::info() const {
  VolumeInfo info = whole_;
  info.shape = region_.shape();
  info.shape.size[kTimeAxis] = whole_.shape[kTimeAxis];
  const Affine shift{.origin = ToVec3(region_.begin)};
  info.geometry.to_patient = info.geometry.to_patient * shift;
  if (info.geometry.to_scanner) info.geometry.to_scanner = *info.geometry.to_scanner * shift;
  return info;
}

CroppedImage Crop::Cut(const VolumeView& image) const {
  CroppedImage part{info()};
  part.info.type = image.type;
  part.bytes = HostBuffer<std::byte>(part.info.Bytes());
  const int64_t size = BytesPer(image.type);
  ForEachRow(part.info.shape, whole_.shape, region_, [&](int64_t to, int64_t from) {
    std::memcpy(&part.bytes[to * size], &image.bytes()[from * size], part.info.shape[0] * size);
  });
  return part;
}

Volume<Label> Crop::Cut(const Volume<Label>& labels) const {
  auto part = Volume<Label>::Zeros(info().shape, info().geometry);
  ForEachRow(part.shape, whole_.shape, region_, [&](int64_t to, int64_t from) {
    std::copy_n(&labels.voxels[from], part.shape[0], &part.voxels[to]);
  });
  return part;
}

Seeding Crop::Cut(const Seeding& seeding) const {
  const Shape shape = info().shape;
  Seeding part{.kind = seeding.kind};
  for (Slice slice : seeding.slices) {
    if (slice.axis != kTimeAxis) slice.index -= region_.begin[slice.axis];
    if (shape.Contains(SliceCorner(slice))) part.slices.push_back(slice);
  }
  for (const Seed seed : seeding.seeds) {
    Point at = whole_.shape.At(seed.index);
    for (int axis = 0; axis < 3; ++axis) at[axis] -= region_.begin[axis];
    if (shape.Contains(at)) part.seeds.push_back(Seed::At(shape.Index(at), seed.label));
  }
  if (part.seeds.empty() || part.seeds.back().label == 0) {
    throw Refusal("no label is drawn inside the region");
  }
  if (part.seeds.front().label == part.seeds.back().label) {
    throw Refusal("the region holds seeds of one label and no background: widen it");
  }
  return part;
}

Volume<Label> Crop::Paste(const Volume<Label>& part) const {
  return Pasted(part, whole_, region_, Label{0});
}

Volume<float> Crop::Paste(const Volume<float>& part, float outside) const {
  return Pasted(part, whole_, region_, outside);
}

Slice Crop::Paste(Slice slice) const {
  if (slice.axis != kTimeAxis) slice.index += region_.begin[slice.axis];
  return slice;
}

}  // namespace tomoseg
