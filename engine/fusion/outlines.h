#pragma once

// The seeded slices as distances to the labels' outlines.

#include <array>
#include <cstdint>

#include "engine/fusion/plan.h"

namespace tomoseg::fusion {

/// A pixel's own label and the nearest others, so that memory does not grow with the number of
/// labels.
struct alignas(16) Nearby {
  static constexpr int kCount = 4;
  static constexpr uint16_t kOutOfSight = UINT16_MAX;

  /// From near to far. A place whose distance is kOutOfSight is empty.
  std::array<Label, kCount> label;
  /// To the outline, as a share of the range of sight. The first is the second's.
  std::array<uint16_t, kCount> distance;

  /// From -1 far outside `wanted` to 1 deep inside.
  TOMOSEG_HOST_DEVICE float Depth(Label wanted) const {
    int depth = -distance[kCount - 1];
    TOMOSEG_UNROLL
    for (int i = kCount - 2; i > 0; --i) depth = label[i] == wanted ? -distance[i] : depth;
    return static_cast<float>(label[0] == wanted ? distance[0] : depth) * (1.0F / kOutOfSight);
  }
};

/// How far a pixel looks for other labels.
inline float RangeOfSight(const Plan& plan) { return 1.5F * plan.gap + 2; }

/// One plane for each slice of `stack`, in the stack's order of axes.
HostBuffer<Nearby> FindOutlines(const Plan& plan, const Stack& stack, const Shape& image,
                                std::span<const Seed> seeds);

}  // namespace tomoseg::fusion
