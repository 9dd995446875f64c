#pragma once

// The walks as a cue: each label's share of the hits.

#include <array>

#include "engine/fusion/greys.h"
#include "engine/fusion/lattice_seeds.h"
#include "engine/walk/diffusion.h"

namespace tomoseg::fusion {

/// The labels that hit a block most often.
struct alignas(16) TopHits {
  static constexpr int kCount = 3;

  std::array<Label, kCount> label;
  /// Falling.
  std::array<uint16_t, kCount> hits;
  /// Of all labels.
  uint32_t total;

  TOMOSEG_HOST_DEVICE void Add(Label new_label, uint32_t all_hits) {
    auto new_hits = static_cast<uint16_t>(Min<uint32_t>(all_hits, UINT16_MAX));
    total += new_hits;
    TOMOSEG_UNROLL
    for (int i = 0; i < kCount; ++i) {
      if (new_hits <= hits[i]) continue;
      const Label old_label = label[i];
      const uint16_t old_hits = hits[i];
      label[i] = new_label;
      hits[i] = new_hits;
      new_label = old_label;
      new_hits = old_hits;
    }
  }

  TOMOSEG_HOST_DEVICE int Of(Label wanted) const {
    int found = 0;
    TOMOSEG_UNROLL
    for (int i = 0; i < kCount; ++i) found += label[i] == wanted ? hits[i] : 0;
    return found;
  }
};

struct AddHits {
  TopHits* tops;
  Label label;

  TOMOSEG_HOST_DEVICE void operator()(int64_t index, uint32_t hits) const {
    tops[index].Add(label, hits);
  }
};

/// Runs each fold's walks on the lattice, lightly blurred against noise.
template <WalkExecutor E>
std::array<Raster<E, TopHits>, kFolds> CountHits(E& executor, const GreysView& greys,
                                                 const Plan& plan, const LatticeSeeds& seeds,
                                                 const WalkOptions& options,
                                                 const Progress& progress) {
  Raster<E, float> blurred = Clone(executor, greys.scales[0]);
  Blur(executor, blurred, plan.InBlocks(0.5F));
  const HostBuffer<float> voxels = std::move(blurred).ToHost(executor);
  const VolumeView lattice{LatticeInfo(plan), voxels.data()};
  std::array<Raster<E, TopHits>, kFolds> tops;
  for (int fold = 0; fold < kFolds; ++fold) {
    tops[fold] = {executor, SizeOf(lattice.shape)};
    if (seeds.by_fold[fold].empty()) continue;
    WalkLabelByLabel(executor, lattice, seeds.by_fold[fold], options,
                     progress.Part(1.0 * fold / kFolds, (fold + 1.0) / kFolds),
                     [&](Label label, LabelHits<E>& hits) {
                       hits.Drain(AddHits{tops[fold].view().data, label});
                     });
  }
  return tops;
}

template <Executor E>
void MergeHits(E& executor, RasterView<const TopHits> from, RasterView<TopHits> into) {
  executor.ForEachVoxel(into.shape(), [=] TOMOSEG_HOST_DEVICE(int, int, int, int64_t index) {
    const TopHits a = from[index];
    const TopHits b = into[index];
    TopHits both{};
    TOMOSEG_UNROLL
    for (int i = 0; i < TopHits::kCount; ++i) {
      if (a.hits[i] > 0) both.Add(a.label[i], a.hits[i] + b.Of(a.label[i]));
      if (b.hits[i] > 0 && a.Of(b.label[i]) == 0) both.Add(b.label[i], b.hits[i]);
    }
    both.total = a.total + b.total;
    into[index] = both;
  });
}

}  // namespace tomoseg::fusion
