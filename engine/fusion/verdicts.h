#pragma once

// From the cues to a verdict on each voxel, spending time only near borders.

#include <algorithm>

#include "engine/core/progress.h"
#include "engine/fusion/cues.h"
#include "engine/fusion/fusion.h"

namespace tomoseg::fusion {

struct Verdict {
  static constexpr float kStepsPerUnit = 1024;
  /// The margin of a seed, and of a label that has no rival.
  static constexpr float kCertain = 16;

  Label label;
  Label rival;
  uint16_t steps;

  TOMOSEG_HOST_DEVICE static Verdict Of(Label label, Label rival, float margin) {
    return {label, rival, static_cast<uint16_t>(Min(margin, kCertain) * kStepsPerUnit)};
  }
  /// The label's log-odds over the rival's.
  TOMOSEG_HOST_DEVICE float Margin() const { return static_cast<float>(steps) / kStepsPerUnit; }
  /// The rival's chance over the label's: nearly exp(-margin), and the same on every device.
  TOMOSEG_HOST_DEVICE float Odds() const {
    float odds = 1 - Margin() / kCertain;
    for (int i = 0; i < 4; ++i) odds *= odds;
    return odds;
  }
};

struct Judge {
  CueSources sources;
  CueWeights weights;
  /// The planes that are judged, and one more on each side.
  GreySlab voxels;
  /// Of the region: the wanted planes, and those that bear on their verdicts.
  Planes needed;

  Judge(const CueSources& sources, const CueWeights& weights, GreySlab voxels, const Plan& plan)
      : sources(sources), weights(weights), voxels(voxels), needed(plan.wanted) {
    needed.begin -= plan.region.begin[needed.axis] + 2;
    needed.end -= plan.region.begin[needed.axis] - 2;
  }

  TOMOSEG_HOST_DEVICE Verdict operator()(const Int3& voxel) const {
    if (!needed.Contains(voxel[needed.axis])) return Verdict::Of(0, 0, Verdict::kCertain);
    if (const Nearby* seed = sources.SeedAt(voxel)) {
      return Verdict::Of(seed->label[0], seed->label[0], Verdict::kCertain);
    }
    Candidates candidates = sources.Gather(voxel);
    if (candidates.count == 0) return {};
    if (candidates.count == 1)
      return Verdict::Of(candidates.label[0], candidates.label[0], Verdict::kCertain);
    const Verdict early = Best(candidates);
    const float appearance = weights[kAppearance] * CueSources::kAppearanceRange;
    // The appearance costs most, and is taken to agree where it could not change the verdict.
    if (early.Margin() > appearance + 0.5F)
      return Verdict::Of(early.label, early.rival, early.Margin() + appearance);
    sources.AddAppearance(FeaturesAt(sources.greys, voxel, FineFeaturesAt(voxels, voxel)),
                          candidates);
    return Best(candidates);
  }

  TOMOSEG_HOST_DEVICE Verdict Best(const Candidates& candidates) const {
    Label label = 0, rival = 0;
    float best = -INFINITY, second = -INFINITY;
    for (int i = 0; i < candidates.count; ++i) {
      const float score = candidates.Score(i, weights);
      if (score > second) {
        rival = score > best ? label : candidates.label[i];
        second = Min(score, best);
      }
      if (score > best) {
        label = candidates.label[i];
        best = score;
      }
    }
    return Verdict::Of(label, rival, best - second);
  }
};

/// Some planes of the region, from an even one on.
struct VerdictSlab {
  RasterView<Verdict> planes;
  int first;
};

namespace internal {

/// Judges every `stride`th voxel of `planes` planes of `slab` from `first` on, which is one of
/// them.
template <Executor E>
void JudgeSparsely(E& executor, const Judge& judge, const Int3& stride, int first, int planes,
                   VerdictSlab slab) {
  const Int3 count = ShrunkSize({slab.planes.size[0], slab.planes.size[1], planes}, stride);
  executor.ForEachVoxel(
      {{count[0], count[1], count[2], 1}}, [=] TOMOSEG_HOST_DEVICE(int i, int j, int k, int64_t) {
        const Int3 at = {i * stride[0], j * stride[1], first + k * stride[2]};
        slab.planes(at[0], at[1], at[2]) = judge({at[0], at[1], slab.first + at[2]});
      });
}

/// Gives each other voxel the verdict of those around it if they are sure of one, and else its own.
/// A stride is 1 or 2.
template <Executor E>
void JudgeBetween(E& executor, const Judge& judge, const Int3& stride, int first, int planes,
                  VerdictSlab slab) {
  const RasterView<Verdict> verdicts = slab.planes;
  const Int3 size = verdicts.size;
  const Int3 odd = {stride[0] - 1, stride[1] - 1, stride[2] - 1};
  const auto sure_steps = Verdict::Of(0, 0, 2).steps;
  executor.ForEachVoxel({{size[0], size[1], planes, 1}}, [=] TOMOSEG_HOST_DEVICE(
                                                             int x, int y, int plane, int64_t) {
    const int z = first + plane;
    const int dx = x & odd[0], dy = y & odd[1], dz = z & odd[2];
    if (dx + dy + dz == 0) return;
    Verdict least = verdicts(x - dx, y - dy, z - dz);
    bool agreed = x + dx < size[0] && y + dy < size[1] && z + dz < size[2];
    for (int k = z - dz; agreed && k <= z + dz; k += 2) {
      for (int j = y - dy; j <= y + dy; j += 2) {
        for (int i = x - dx; i <= x + dx; i += 2) {
          const Verdict there = verdicts(i, j, k);
          agreed &= there.label == least.label;
          if (there.steps < least.steps) least = there;
        }
      }
    }
    verdicts(x, y, z) = agreed && least.steps >= sure_steps ? least : judge({x, y, slab.first + z});
  });
}

}  // namespace internal

/// Judges the planes of `slab` from the region's `begin` on. The slab ends with an even plane, or
/// with the region.
template <Executor E>
void JudgeSlab(E& executor, const Judge& judge, const Plan& plan, VerdictSlab slab, int begin,
               const Progress& progress) {
  constexpr int64_t kVoxelsBetweenReports = 1 << 22;
  Int3 stride;
  for (int axis = 0; axis < 3; ++axis) stride[axis] = plan.voxel_length[axis] < 2 ? 2 : 1;
  const int depth = slab.planes.size[2];
  const int step =
      2 * static_cast<int>(kVoxelsBetweenReports / 2 / slab.planes.shape().Stride(2) + 1);
  for (int first = 0; first < depth; first += step) {
    internal::JudgeSparsely(executor, judge, stride, first, std::min(step, depth - first), slab);
    progress.Report(0.3 * first / depth);
  }
  for (int first = begin - slab.first; first < depth; first += step) {
    internal::JudgeBetween(executor, judge, stride, first, std::min(step, depth - first), slab);
    progress.Report(0.3 + 0.7 * first / depth);
  }
}

}  // namespace tomoseg::fusion
