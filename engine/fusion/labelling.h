#pragma once

// From the verdicts on a slab to its labels, their uncertainty and a sample of doubts.

#include <algorithm>
#include <vector>

#include "engine/core/random.h"
#include "engine/fusion/verdicts.h"

namespace tomoseg::fusion {

/// A voxel's verdict after its neighbours have had a say between its label and its rival.
struct Smoothed {
  RasterView<const Verdict> verdicts;
  int first_plane;
  /// Of a neighbour along each axis, against the voxel's own.
  Float3 say;

  Smoothed(VerdictSlab slab, const Plan& plan)
      : verdicts(slab.planes), first_plane(slab.first), say(plan.voxel_length) {
    for (float& length : say) length = 0.12F / (length * length);
  }

  TOMOSEG_HOST_DEVICE Verdict operator()(int x, int y, int plane) const {
    const int z = plane - first_plane;
    // No neighbour counts for more than this margin, and no voxel beyond it is in question.
    constexpr float kLoudest = 3;
    const Verdict own = verdicts(x, y, z);
    if (own.Margin() > kLoudest) return own;
    float sum = 0;
    float total = 0;
    for (int k = -1; k <= 1; ++k) {
      for (int j = -1; j <= 1; ++j) {
        TOMOSEG_UNROLL
        for (int i = -1; i <= 1; ++i) {
          const Verdict there = verdicts.Clamped(x + i, y + j, z + k);
          const float weight =
              (i != 0 ? say[0] : 1) * (j != 0 ? say[1] : 1) * (k != 0 ? say[2] : 1);
          const float side = there.label == own.label   ? 1.0F
                             : there.label == own.rival ? -1.0F
                                                        : 0.0F;
          sum += weight * side * Min(there.Margin(), kLoudest);
          total += weight;
        }
      }
    }
    return sum >= 0 ? Verdict::Of(own.label, own.rival, sum / total)
                    : Verdict::Of(own.rival, own.label, -sum / total);
  }
};

/// Of the region's planes from `begin` up to `end`, with no doubts yet.
template <Executor E>
LabelledPlanes TakeLabels(E& executor, Smoothed smoothed, int begin, int end,
                          bool with_uncertainty) {
  const Shape shape = smoothed.verdicts.Planes(0, end - begin).shape();
  auto label_buffer = executor.template Allocate<Label>(shape.Count());
  auto odds_buffer = executor.template Allocate<float>(with_uncertainty ? shape.Count() : 0);
  Label* labels = label_buffer.data();
  float* odds = odds_buffer.data();
  executor.ForEachVoxel(shape, [=] TOMOSEG_HOST_DEVICE(int x, int y, int z, int64_t i) {
    const Verdict verdict = smoothed(x, y, begin + z);
    labels[i] = verdict.label;
    if (with_uncertainty) odds[i] = verdict.Odds();
  });
  return {executor.ToHost(std::move(label_buffer)), executor.ToHost(std::move(odds_buffer))};
}

/// One voxel from each of equal stretches of the region, if it lies in the planes from `begin` up
/// to `end` and is neither a seed nor certain background.
template <Executor E>
std::vector<Doubt> SampleDoubts(E& executor, Smoothed smoothed, const CueSources& sources,
                                const Plan& plan, const Shape& image, int begin, int end) {
  constexpr int64_t kSamples = 500'000;
  const Region region = plan.region;
  const Shape shape = region.shape();
  const int64_t stretch = shape.Count() / kSamples + 1;
  const int64_t first = begin * shape.Stride(2) / stretch;
  const int64_t last = std::min(end * shape.Stride(2) / stretch + 1, shape.Count() / stretch);
  auto buffer = executor.template Allocate<Doubt>(last - first);
  Doubt* doubts = buffer.data();
  executor.ForEach(buffer.size(), [=] TOMOSEG_HOST_DEVICE(int64_t i) {
    const Point at = shape.At((first + i) * stretch + RandomBits(1, first + i) % stretch);
    const Int3 voxel = {static_cast<int>(at[0]), static_cast<int>(at[1]), static_cast<int>(at[2])};
    if (voxel[2] < begin || voxel[2] >= end || sources.SeedAt(voxel) != nullptr) return;
    const Verdict verdict = smoothed(voxel[0], voxel[1], voxel[2]);
    const Point absolute = {region.begin[0] + at[0], region.begin[1] + at[1],
                            region.begin[2] + at[2], 0};
    doubts[i] = {image.Index(absolute), static_cast<float>(stretch),
                 verdict.Odds() / (1 + verdict.Odds()), verdict.label, verdict.rival};
  });
  const HostBuffer<Doubt> all = executor.ToHost(std::move(buffer));
  std::vector<Doubt> kept;
  std::ranges::copy_if(all, std::back_inserter(kept),
                       [](const Doubt& doubt) { return doubt.label != 0 || doubt.rival != 0; });
  return kept;
}

}  // namespace tomoseg::fusion
