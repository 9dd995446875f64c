#include "engine/seeds/difference.h"

#include <algorithm>
#include <iterator>

#include "engine/seeds/order.h"

namespace tomoseg {
namespace {

/// The voxels that differ, each list sorted.
struct Edits {
  std::vector<int64_t> added;
  std::vector<int64_t> changed;
  std::vector<int64_t> erased;
};

std::vector<int64_t> SortedVoxels(std::span<const Seed> seeds) {
  std::vector<int64_t> voxels(seeds.size());
  std::ranges::transform(seeds, voxels.begin(), [](Seed seed) -> int64_t { return seed.index; });
  std::ranges::sort(voxels);
  return voxels;
}

Edits FindEdits(std::span<const Seed> before, std::span<const Seed> after) {
  const OrderedSeeds old_seeds(before);
  const OrderedSeeds new_seeds(after);
  const std::vector<int64_t> gone = SortedVoxels(Without(old_seeds, new_seeds));
  const std::vector<int64_t> come = SortedVoxels(Without(new_seeds, old_seeds));
  Edits edits;
  std::ranges::set_difference(come, gone, std::back_inserter(edits.added));
  std::ranges::set_intersection(come, gone, std::back_inserter(edits.changed));
  std::ranges::set_difference(gone, come, std::back_inserter(edits.erased));
  return edits;
}

SeedDifference Summarise(const Shape& shape, const Edits& edits) {
  SeedDifference difference{std::ssize(edits.added), std::ssize(edits.changed),
                            std::ssize(edits.erased)};
  if (difference.empty()) return difference;
  difference.begin = shape.size;
  for (const auto* voxels : {&edits.added, &edits.changed, &edits.erased}) {
    for (const int64_t index : *voxels) {
      const Point at = shape.At(index);
      for (int axis = 0; axis < kMaxAxes; ++axis) {
        difference.begin[axis] = std::min(difference.begin[axis], at[axis]);
        difference.end[axis] = std::max(difference.end[axis], at[axis] + 1);
      }
    }
  }
  return difference;
}

}  // namespace

SeedDifference CompareSeeds(const Shape& shape, std::span<const Seed> before,
                            std::span<const Seed> after) {
  return Summarise(shape, FindEdits(before, after));
}

SeedDifference CompareSeeds(const Shape& shape, const Seeding& before, const Seeding& after) {
  const Edits edits = FindEdits(before.seeds, after.seeds);
  std::vector<Slice> come_or_gone;
  std::ranges::set_symmetric_difference(before.slices, after.slices,
                                        std::back_inserter(come_or_gone));
  const SliceSet explained(shape, come_or_gone);
  const SliceSet seeded(shape, after.slices);
  SliceSet touched(shape, come_or_gone);
  for (const int64_t index : edits.changed) {
    const Point at = shape.At(index);
    if (explained.FirstAxisThrough(at) >= 0) continue;
    for (int axis = 0; axis < kMaxAxes; ++axis) {
      if (seeded.Has(Slice::Through(at, axis))) touched.Add(Slice::Through(at, axis));
    }
  }
  SeedDifference difference = Summarise(shape, edits);
  difference.slices = touched.Sorted();
  return difference;
}

}  // namespace tomoseg
