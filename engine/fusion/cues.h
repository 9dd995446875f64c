#pragma once

// The candidates and their cues at one voxel.

#include <array>
#include <cmath>

#include "engine/fusion/appearance.h"
#include "engine/fusion/enclosure.h"
#include "engine/fusion/walk_shares.h"
#include "engine/fusion/weights.h"

namespace tomoseg::fusion {

/// All that the cues are read from, on the device.
struct CueSources {
  /// The most that the cue kAppearance falls below 0.
  static constexpr float kAppearanceRange = 4;

  GreysView greys;
  std::array<StackView, 3> stacks;
  int stack_count;
  RasterView<const TopHits> hits;
  const Trunk* trunk;
  const Head* heads;
  ShapeScales scales;

  /// The voxel as a pixel of a seeded slice, if it is one in any stack but `except`.
  TOMOSEG_HOST_DEVICE const Nearby* SeedAt(const Int3& voxel, int except = -1) const {
    for (int s = 0; s < stack_count; ++s) {
      const StackView& stack = stacks[s];
      const Int3 at = Reordered(voxel, stack.order);
      const int slice = stack.slices_before[at[2]];
      if (s != except && slice < stack.SliceCount() && stack.positions[slice] == at[2]) {
        return &stack.outlines(at[0], at[1], slice);
      }
    }
    return nullptr;
  }

  /// With all cues but kAppearance, if there are several.
  TOMOSEG_HOST_DEVICE Candidates Gather(const Int3& voxel) const {
    std::array<Enclosure, 3> enclosures;
    for (int s = 0; s < stack_count; ++s) enclosures[s] = {stacks[s], voxel};
    const Int3 block = greys.BlockOf(voxel);
    const TopHits& top = hits(block[0], block[1], block[2]);
    Candidates candidates;
    for (int rank = 0; rank < Nearby::kCount; ++rank) {
      for (int s = 0; s < stack_count; ++s) enclosures[s].Propose(rank, candidates);
      if (rank < TopHits::kCount && top.hits[rank] * 20U > top.total)
        candidates.Add(top.label[rank]);
    }
    if (candidates.count < 2) return candidates;

    for (int i = 0; i < candidates.count; ++i) candidates.cues[i] = {};
    float all_say = 1e-20F;
    for (int s = 0; s < stack_count; ++s) all_say += enclosures[s].Say();
    float beyond = 0;
    for (int s = 0; s < stack_count; ++s) {
      const float weight = enclosures[s].Say() / all_say;
      enclosures[s].AddCues(greys, scales, weight, candidates);
      beyond += weight * enclosures[s].Beyond();
    }
    AddWalks(voxel, candidates);
    for (int i = 0; i < candidates.count; ++i) {
      if (candidates.label[i] != 0) continue;
      candidates.cues[i][kBackground] = 1;
      candidates.cues[i][kBeyond] = beyond / (scales.gap * scales.growth);
    }
    return candidates;
  }

  TOMOSEG_HOST_DEVICE void AddAppearance(const Features& features, Candidates& candidates) const {
    const Units units = (*trunk)(features);
    float best = -INFINITY;
    for (int i = 0; i < candidates.count; ++i) {
      best = Max(best, candidates.cues[i][kAppearance] = heads[candidates.label[i]](units));
    }
    for (int i = 0; i < candidates.count; ++i) {
      float& cue = candidates.cues[i][kAppearance];
      cue = kAppearanceRange * Saturated((cue - best) / kAppearanceRange);
    }
  }

  /// Interpolated between the blocks around the voxel.
  TOMOSEG_HOST_DEVICE void AddWalks(const Int3& voxel, Candidates& candidates) const {
    const std::array<Between, 3> around = greys.Around(voxel);
    for (int corner = 0; corner < (greys.IsWhole() ? 1 : 8); ++corner) {
      float share = 1;
      Int3 block;
      TOMOSEG_UNROLL
      for (int axis = 0; axis < 3; ++axis) {
        const bool high = (corner >> axis & 1) != 0;
        block[axis] = high ? around[axis].high : around[axis].low;
        share *= high ? around[axis].share_of_high : 1 - around[axis].share_of_high;
      }
      const TopHits top = hits(block[0], block[1], block[2]);
      share /= static_cast<float>(top.total + 1);
      for (int i = 0; i < candidates.count; ++i) {
        candidates.cues[i][kWalks] += share * static_cast<float>(top.Of(candidates.label[i]));
      }
    }
  }
};

}  // namespace tomoseg::fusion
