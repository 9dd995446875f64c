#pragma once

// The cues of shape at one voxel.

#include <array>
#include <cmath>

#include "engine/fusion/carried_shape.h"
#include "engine/fusion/weights.h"

namespace tomoseg::fusion {

/// Like `value` near 0, and never beyond 1 on either side.
TOMOSEG_HOST_DEVICE inline float Saturated(float value) {
  return value / std::sqrt(1 + value * value);
}

struct ShapeScales {
  /// See Plan and RangeOfSight.
  float gap;
  float growth;
  float sight;
  /// Grey values that differ by less than this look alike.
  float noise;
};

/// The seeded slices of one stack on the two sides of a voxel.
class Enclosure {
 public:
  Enclosure() = default;
  /// A slice through the voxel itself is passed over.
  TOMOSEG_HOST_DEVICE Enclosure(const StackView& stack, const Int3& voxel)
      : stack_(&stack), at_(Reordered(voxel, stack.order)) {
    const int next = stack.slices_before[at_[2]];
    slice_ = {next - 1, Has(next) && stack.positions[next] == at_[2] ? next + 1 : next};
    TOMOSEG_UNROLL
    for (int side = 0; side < 2; ++side) {
      if (Has(slice_[side])) place_[side] = stack.Carry(at_, slice_[side], side);
    }
  }

  /// Offers the label of the given rank in nearness at both places that the flow leads to.
  TOMOSEG_HOST_DEVICE void Propose(int rank, Candidates& candidates) const {
    TOMOSEG_UNROLL
    for (int side = 0; side < 2; ++side) {
      if (!Has(slice_[side])) continue;
      const Nearby& nearby = Carried(side).Nearest();
      if (rank == 0 || nearby.distance[rank] != Nearby::kOutOfSight) {
        candidates.Add(nearby.label[rank]);
      }
    }
  }

  /// How far the voxel lies beyond the outermost slices; 0 between them.
  TOMOSEG_HOST_DEVICE float Beyond() const {
    return Has(slice_[0]) == Has(slice_[1]) ? 0 : Distance(slice_[0]) + Distance(slice_[1]);
  }

  /// An outline strays like a Brownian bridge between the slices. This is its variance, and 0 if
  /// there is no slice.
  TOMOSEG_HOST_DEVICE float Straying() const {
    const float before = Distance(slice_[0]);
    const float after = Distance(slice_[1]);
    return before > 0 && after > 0 ? before * after / (before + after) : before + after;
  }
  /// How much the stack counts beside others.
  TOMOSEG_HOST_DEVICE float Say() const {
    return Straying() > 0 ? 1 / (Straying() * Straying()) : 0;
  }

  TOMOSEG_HOST_DEVICE void AddCues(const GreysView& greys, const ShapeScales& scales, float weight,
                                   Candidates& candidates) const {
    const std::array<float, 2> distance = {Distance(slice_[0]), Distance(slice_[1])};
    const float length = distance[0] + distance[1];
    if (length == 0) return;
    const bool between = Beyond() == 0;
    const float second = between ? distance[0] / length : distance[1] > 0 ? 1.0F : 0.0F;
    const std::array<float, 2> share = {1 - second, second};
    const float error = std::sqrt(Straying() / (scales.gap / 4));  // 1 amid the usual gap.
    const float sharpness = scales.sight / (scales.gap / 8 * error + 0.3F);
    const float trust = weight / std::sqrt(error);

    std::array<float, 2> likeness = {};
    TOMOSEG_UNROLL
    for (int side = 0; side < 2; ++side) {
      if (!Has(slice_[side])) continue;
      const float change =
          (Grey(greys, static_cast<float>(at_[0]), static_cast<float>(at_[1]), at_[2]) -
           Grey(greys, place_[side][0], place_[side][1], stack_->positions[slice_[side]])) /
          scales.noise;
      likeness[side] = 1 / (1 + change * change);
    }

    for (int i = 0; i < candidates.count; ++i) {
      const Label label = candidates.label[i];
      const std::array<float, 2> straight = {Straight(slice_[0], label),
                                             Straight(slice_[1], label)};
      // What the slices further out add: a cubic's bulge between two, and the trend beyond one.
      float onward = 0;
      TOMOSEG_UNROLL
      for (int side = 0; side < 2; ++side) {
        const int outer = slice_[side] + 2 * side - 1;
        if (!Has(slice_[side]) || !Has(outer)) continue;
        const float slope =
            (straight[side] - Straight(outer, label)) / (Distance(outer) - distance[side]);
        const float chord = (straight[1 - side] - straight[side]) / length;
        onward += between ? share[0] * share[1] * share[side] * length * (slope - chord) / 2
                          : slope * length;
      }
      float carried = 0;
      float matched = 0;
      TOMOSEG_UNROLL
      for (int side = 0; side < 2; ++side) {
        if (!Has(slice_[side])) continue;
        const float depth = Carried(side).Depth(label);
        carried += share[side] * depth;
        matched += share[side] * likeness[side] *
                   Saturated((between ? depth : depth + onward) * sharpness);
      }
      auto& cues = candidates.cues[i];
      cues[kCarried] += trust * Saturated((carried + onward) * sharpness);
      cues[kMatched] += trust * matched;
      cues[kStraight] +=
          trust * Saturated((Mix(straight[0], straight[1], second) + onward) * sharpness);
    }
  }

 private:
  TOMOSEG_HOST_DEVICE bool Has(int slice) const {
    return slice >= 0 && slice < stack_->SliceCount();
  }
  TOMOSEG_HOST_DEVICE float Distance(int slice) const {
    if (!Has(slice)) return 0;
    const int planes = stack_->positions[slice] - at_[2];
    return static_cast<float>(Max(planes, -planes)) * stack_->plane_length;
  }
  TOMOSEG_HOST_DEVICE float Straight(int slice, Label label) const {
    return Has(slice) ? stack_->outlines(at_[0], at_[1], slice).Depth(label) : 0;
  }
  TOMOSEG_HOST_DEVICE SlicePlace Carried(int side) const {
    return stack_->Place(place_[side][0], place_[side][1], slice_[side]);
  }
  TOMOSEG_HOST_DEVICE float Grey(const GreysView& greys, float u, float v, int w) const {
    const Int3 at = {static_cast<int>(std::rint(u)), static_cast<int>(std::rint(v)), w};
    const Int3 block = greys.BlockOf(InImageOrder(at, stack_->order[2]));
    return greys.scales[1].Clamped(block[0], block[1], block[2]);
  }

  const StackView* stack_;
  Int3 at_;
  std::array<int, 2> slice_;
  std::array<std::array<float, 2>, 2> place_;
};

}  // namespace tomoseg::fusion
