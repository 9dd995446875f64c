#include "engine/seeds/placement.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "engine/seeds/label_file.h"

namespace tomoseg {
namespace {

constexpr std::string_view kNoun = "seeds";

/// Whether some axis of the seeds drifts across a plane of the image from end to end.
bool IsOblique(const Affine& to_image, const Shape& shape) {
  for (int axis = 0; axis < 3; ++axis) {
    const Vec3 step = to_image.steps[axis];
    const double along = std::max({std::abs(step.x), std::abs(step.y), std::abs(step.z)});
    const double across = std::abs(step.x) + std::abs(step.y) + std::abs(step.z) - along;
    if (across * (shape[axis] - 1) > 0.5) return true;
  }
  return false;
}

void Add(Marks& marks, int64_t index, Label label) {
  if (std::ssize(marks.all()) == kMaxSeeds) {
    throw Refusal(Refusal::Kind::kTooLarge, fmt::format("there are over {} seeds", kMaxSeeds));
  }
  marks.Add(index, label);
}

/// Marks the image's voxels whose centres lie in the seed file's voxel `at`. False if none does.
bool Cover(Marks& marks, const Affine& to_image, const Affine& to_seeds, const Point& at,
           Label label) {
  Vec3 reach;
  for (int row = 0; row < 3; ++row) {
    for (const Vec3& step : to_image.steps) reach[row] += std::abs(step[row]) / 2;
  }
  const Vec3 centre = to_image(ToVec3(at));
  Point low = NearestVoxel(centre - reach, at[kTimeAxis]);
  Point high = NearestVoxel(centre + reach, at[kTimeAxis]);
  for (int axis = 0; axis < 3; ++axis) {
    low[axis] = std::max<int64_t>(low[axis], 0);
    high[axis] = std::min(high[axis], marks.shape()[axis] - 1);
  }
  bool covered = false;
  Point to = low;
  for (to[2] = low[2]; to[2] <= high[2]; ++to[2]) {
    for (to[1] = low[1]; to[1] <= high[1]; ++to[1]) {
      for (to[0] = low[0]; to[0] <= high[0]; ++to[0]) {
        if (NearestVoxel(to_seeds(ToVec3(to)), at[kTimeAxis]) != at) continue;
        Add(marks, marks.shape().Index(to), label);
        covered = true;
      }
    }
  }
  return covered;
}

}  // namespace

PlacedMarks PlaceMarks(VolumeSource& seeds, const VolumeInfo& image,
                       std::optional<int64_t> time_point) {
  const Shape shape = seeds.info().shape;
  const int64_t first_time = FirstTimePoint(shape, image.shape, time_point, kNoun);
  PlacedMarks placed{Marks(image.shape)};
  const std::optional<Affine> mapping = MapToImage(seeds.info(), image, kNoun, placed.notes);
  if (!mapping) {
    const int64_t offset = first_time * image.shape.Stride(kTimeAxis);
    ForEachLabelled(seeds, kNoun,
                    [&](int64_t index, Label label) { Add(placed.marks, offset + index, label); });
    return placed;
  }

  const Affine& to_image = *mapping;
  placed.oblique = IsOblique(to_image, shape);
  const Affine to_seeds = to_image.Inverse();
  // Seeds finer than the image that cover no centre go to their nearest voxel, if it stays free.
  Marks between_centres(image.shape);
  ForEachLabelled(seeds, kNoun, [&](int64_t index, Label label) {
    const Point at = Moved(shape.At(index), kTimeAxis, first_time);
    const Point nearest = VoxelInImage(to_image, at, label, image.shape, kNoun);
    if (!Cover(placed.marks, to_image, to_seeds, at, label)) {
      Add(between_centres, image.shape.Index(nearest), label);
    }
  });
  for (const Seed seed : between_centres.all()) Add(placed.marks, seed.index, seed.label);
  return placed;
}

}  // namespace tomoseg
