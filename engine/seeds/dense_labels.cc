#include "engine/seeds/dense_labels.h"

#include <fmt/format.h>

#include <algorithm>

#include "engine/ops/region.h"
#include "engine/seeds/label_file.h"
#include "engine/seeds/seed.h"

namespace tomoseg {
namespace {

constexpr std::string_view kNoun = "labels";

std::vector<int64_t> SizesAboveOne(const Shape& shape) {
  std::vector<int64_t> sizes(shape.size.begin(), shape.size.end());
  std::erase(sizes, 1);
  return sizes;
}

/// Programs that cut a slice from an array often drop its third axis, or keep the image's origin.
bool HasNoPlace(const Geometry& slice, const Geometry& image) {
  const double offset_mm = Norm(slice.to_patient.origin - image.to_patient.origin);
  return slice.declared_axes < 3 || slice.known != Geometry::Known::kPlacement ||
         image.known != Geometry::Known::kPlacement || IsPlaceholder(slice, image) ||
         offset_mm < 0.01 * image.SpacingMm(0);
}

}  // namespace

Volume<Label> ReadLabels(VolumeSource& file) {
  auto labels = Volume<Label>::Zeros(file.info().shape, file.info().geometry);
  ForEachLabelled(file, kNoun, [&](int64_t index, Label label) { labels.voxels[index] = label; });
  return labels;
}

Volume<Label> PlaceLabels(VolumeSource& file, const VolumeInfo& image,
                          std::vector<std::string>& notes) {
  const std::optional<Affine> to_image = MapToImage(file.info(), image, kNoun, notes);
  if (!to_image) return {image.shape, image.geometry, ReadLabels(file).voxels};

  auto given = Volume<Label>::Zeros(file.info().shape);
  ForEachLabelled(file, kNoun, [&](int64_t index, Label label) {
    VoxelInImage(*to_image, given.shape.At(index), label, image.shape, kNoun);
    given.voxels[index] = label;
  });
  auto placed = Volume<Label>::Zeros(image.shape, image.geometry);
  const Affine to_file = to_image->Inverse();
  ForEachPointInParallel(Region::Of(image.shape), [&](const Point& at) {
    const Point source = NearestVoxel(to_file(ToVec3(at)));
    if (given.shape.Contains(source) && given[source] != 0) placed[at] = given[source];
  });
  return placed;
}

Volume<Label> PlaceLabelsOrSlice(VolumeSource& file, const VolumeInfo& image, int axis,
                                 int64_t index, std::vector<std::string>& notes) {
  Shape slice_shape = image.shape;
  slice_shape.size[axis] = 1;
  if (SizesAboveOne(file.info().shape) != SizesAboveOne(slice_shape) ||
      !HasNoPlace(file.info().geometry, image.geometry)) {
    return PlaceLabels(file, image, notes);
  }
  notes.push_back(fmt::format("the labels are one slice, and were placed by index at {}:{}",
                              kAxisNames[axis], index));
  auto placed = Volume<Label>::Zeros(image.shape, image.geometry);
  InsertLabels({slice_shape, {}, ReadLabels(file).voxels}, Moved({}, axis, index), placed);
  return placed;
}

void InsertLabels(const Volume<Label>& part, const Point& corner, Volume<Label>& whole) {
  for (int64_t first = 0; first < part.shape.Count(); first += part.shape[0]) {
    Point at = part.shape.At(first);
    for (int axis = 0; axis < kMaxAxes; ++axis) at[axis] += corner[axis];
    std::copy_n(&part.voxels[first], part.shape[0], &whole[at]);
  }
}

}  // namespace tomoseg
