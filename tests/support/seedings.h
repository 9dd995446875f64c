#pragma once

// Seeds from a rule, without going through marks.

#include <algorithm>
#include <vector>

#include "engine/seeds/seeding.h"

namespace tomoseg {

/// A seed wherever `label_at(point)` is not negative, sorted by label.
template <typename LabelAt>
std::vector<Seed> SeedsWhere(const Shape& shape, const LabelAt& label_at) {
  std::vector<Seed> seeds;
  for (int64_t i = 0; i < shape.Count(); ++i) {
    if (const int label = label_at(shape.At(i)); label >= 0) seeds.push_back(Seed::At(i, label));
  }
  std::ranges::stable_sort(seeds, {}, [](Seed seed) -> Label { return seed.label; });
  return seeds;
}

/// `label_at(point)` in each voxel of `slices`.
template <typename LabelAt>
Seeding SliceSeeding(const Shape& shape, const std::vector<Slice>& slices,
                     const LabelAt& label_at) {
  const SliceSet set(shape, slices);
  return {SeedKind::kSlices, set.Sorted(), SeedsWhere(shape, [&](const Point& at) -> int {
            return set.FirstAxisThrough(at) >= 0 ? label_at(at) : -1;
          })};
}

}  // namespace tomoseg
