#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "engine/seeds/seeding.h"

namespace tomoseg {

/// How two lists of seeds differ, voxel by voxel. Background seeds count like any other.
struct SeedDifference {
  int64_t added = 0;
  /// Seeds in both lists, with another label.
  int64_t changed = 0;
  int64_t erased = 0;
  /// The box around all of these, up to but not including `end`; all zero if there are none.
  Point begin{};
  Point end{};
  /// The seeded slices that were added, erased or edited, sorted. One that merely crosses an added
  /// or erased slice is not among them.
  std::vector<Slice> slices;

  bool empty() const { return added + changed + erased == 0; }
};

/// The order of the seeds does not matter. Bare lists have no slices.
SeedDifference CompareSeeds(const Shape& shape, std::span<const Seed> before,
                            std::span<const Seed> after);
SeedDifference CompareSeeds(const Shape& shape, const Seeding& before, const Seeding& after);

}  // namespace tomoseg
