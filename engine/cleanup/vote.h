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

/// Blurring by a Gaussian takes votes from a curved border in proportion to sigma times the
/// curvature, and so shrinks every object. Here the votes at sigma and at sqrt(2) sigma are
/// extrapolated to cancel that term. Beyond the frame's edge its outermost voxels repeat.
Vote HoldVote(const Frame& frame, double sigma_voxels, const Progress& progress);

}  // namespace tomoseg::cleanup
