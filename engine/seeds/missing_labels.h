#pragma once

#include <string>
#include <vector>

#include "engine/seeds/seeding.h"

namespace tomoseg {

/// A label that a seeded slice lacks, though the seeded slices on both sides have it. It was most
/// likely forgotten, and the slice's background will cut the object in two.
struct MissingLabel {
  Label label = 0;
  Slice slice;
  /// The indices of those two, along the same axis and in the same time point.
  int64_t before = 0;
  int64_t after = 0;

  bool operator==(const MissingLabel&) const = default;
};

/// By slice and label. A slice with no label at all was declared background, and lacks nothing. The
/// lines where slices of other axes cross a slice do not count as drawn in it.
std::vector<MissingLabel> FindMissingLabels(const Shape& shape, const Seeding& seeding);

/// One sentence for each slice in `missing`, as in "label 3 is missing from slice z:40, though z:30
/// and z:50 have it".
std::vector<std::string> DescribeMissingLabels(const Shape& shape,
                                               const std::vector<MissingLabel>& missing);

}  // namespace tomoseg
