#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <vector>

#include "engine/core/volume.h"

namespace tomoseg {

/// How many voxels are labelled, and where. Label 0 is not counted.
struct LabelCensus {
  /// For each label that occurs.
  std::map<Label, int64_t> by_label;
  /// For each axis, in each slice along it.
  std::array<std::vector<int64_t>, kMaxAxes> by_slice;
};

/// `labels` has voxels of type Label.
LabelCensus CountLabels(const VolumeView& labels);

}  // namespace tomoseg
