#include "engine/seeds/seeding.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "base/error.h"
#include "engine/seeds/evidence.h"

namespace tomoseg {
namespace {

/// Whether the image is a single plane, where a whole slice would leave nothing to segment.
bool IsFlat(const Shape& shape) { return std::ranges::count(shape.size, 1) >= 2; }

/// The slices that the user labelled whole, or none if the marks are scribbles.
SliceSet LabelledSlices(const VolumeView& image, const PlacedMarks& placed,
                        const SeedOptions& options) {
  const bool told_slices = options.kind == SeedKind::kSlices || !options.axes.empty();
  if (options.kind == SeedKind::kScribbles && told_slices) {
    throw Refusal("--axes is for whole slices and cannot go with --seeds-as scribbles");
  }
  if (options.axes.size() > 1 && std::ranges::count(options.axes, kTimeAxis) > 0) {
    throw Refusal("--axes t means whole time points and cannot go with other axes");
  }
  const bool is_lone_plane = IsFlat(image.shape) && !options.is_time_point;
  if (options.kind == SeedKind::kScribbles || (!told_slices && is_lone_plane)) {
    return SliceSet(image.shape);
  }
  if (placed.oblique) {
    throw Refusal(
        "the seeds' grid is oblique to the image's, so its slices are not the image's: save them "
        "on the image's grid, or say --seeds-as scribbles");
  }
  SliceSet slices =
      FindSlices(placed.marks, options.axes.empty() ? std::vector{0, 1, 2} : options.axes);
  if (told_slices || AreWholeSlices(image, placed.marks, slices)) return slices;
  return SliceSet(image.shape);
}

/// The unmarked voxels of `slices`, each once.
std::vector<Seed> BackgroundSeeds(const Marks& marks, const SliceSet& slices) {
  const Shape& shape = marks.shape();
  std::vector<Seed> seeds;
  int64_t total = 0;
  for (const Slice& slice : slices.Sorted()) total += SliceShape(shape, slice).Count();
  if (total > kMaxSeeds) {
    throw Refusal(
        Refusal::Kind::kTooLarge,
        fmt::format("the labelled slices hold {} seeds; the limit is {}", total, kMaxSeeds));
  }
  seeds.reserve(total + marks.all().size());
  for (const Slice& slice : slices.Sorted()) {
    const Shape box = SliceShape(shape, slice);
    const Point corner = SliceCorner(slice);
    Point at = corner;
    for (at[2] = corner[2]; at[2] < corner[2] + box[2]; ++at[2]) {
      for (at[1] = corner[1]; at[1] < corner[1] + box[1]; ++at[1]) {
        for (at[0] = corner[0]; at[0] < corner[0] + box[0]; ++at[0]) {
          const int64_t index = shape.Index(at);
          if (marks[index] == 0 && slices.FirstAxisThrough(at) == slice.axis) {
            seeds.push_back(Seed::At(index, 0));
          }
        }
      }
    }
  }
  return seeds;
}

/// A counting sort, which keeps neighbours together within each label.
void AppendByLabel(std::span<const Seed> marks, std::vector<Seed>& seeds) {
  std::vector<size_t> next(kLabelCount);
  for (const Seed mark : marks) ++next[mark.label];
  std::exclusive_scan(next.begin(), next.end(), next.begin(), seeds.size());
  seeds.resize(seeds.size() + marks.size());
  for (const Seed mark : marks) seeds[next[mark.label]++] = mark;
}

}  // namespace

Seeding InterpretMarks(const VolumeView& image, const PlacedMarks& placed,
                       const SeedOptions& options) {
  if (placed.marks.all().empty()) throw Refusal("the seeds are empty: every voxel is 0");
  SliceSet slices = LabelledSlices(image, placed, options);
  Seeding seeding{.kind = slices.Sorted().empty() ? SeedKind::kScribbles : SeedKind::kSlices};
  for (const Slice& slice : options.background_slices) {
    if (!image.shape.Contains(SliceCorner(slice))) {
      throw Refusal(fmt::format("the background slice {}:{} lies outside the image",
                                kAxisNames[slice.axis], slice.index));
    }
    slices.Add(Slice::Through(SliceCorner(slice), slice.axis));
  }
  seeding.slices = slices.Sorted();
  seeding.seeds = BackgroundSeeds(placed.marks, slices);
  AppendByLabel(placed.marks.all(), seeding.seeds);
  if (seeding.seeds.front().label == seeding.seeds.back().label) {
    throw Refusal("the seeds hold one label and no background: add a second label around it");
  }
  return seeding;
}

}  // namespace tomoseg
