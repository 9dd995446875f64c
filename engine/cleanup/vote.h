#pragma once

#include <cstdint>
#include <vector>

#include "engine/cleanup/frame.h"
#include "engine/core/progress.h"

namespace tomoseg::cleanup {

/// A voxel whose neighbours vote for another label than its own.
struct Overturned {
  uint64_t index : 48;
  uint64_t winner : 16;
};

struct Vote {
  std::vector<Overturned> overturned;
  /// For each label, whether it wins in some voxel that it has.
  std::vector<uint8_t> survives = std::vector<uint8_t>(kLabelCount);
};

/// The neighbours count with twice a Gaussian of sigma less one of sqrt(2) sigma (Tukey's
/// twicing). That has no second moment, so it leaves a curved border in place where a Gaussian
/// alone would shrink every object. Beyond the frame's edge its outermost voxels repeat.
Vote HoldVote(const Frame& frame, double sigma_voxels, const Progress& progress);

}  // namespace tomoseg::cleanup
