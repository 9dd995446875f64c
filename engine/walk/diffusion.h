#pragma once

// Diffusion without edges (Lösel and Heuveline 2016, section 2.1): random walks start at every
// seed and prefer voxels whose grey value is like their seed's, and each voxel takes the label
// whose walks hit it most often. docs/walks.md lists the departures from the paper.

#include <algorithm>
#include <chrono>
#include <cmath>
#include <functional>
#include <span>
#include <type_traits>

#include "engine/core/executor.h"
#include "engine/core/progress.h"
#include "engine/walk/batch.h"
#include "engine/walk/field.h"
#include "engine/walk/hits.h"
#include "engine/walk/options.h"
#include "engine/walk/result.h"
#include "engine/walk/tally.h"

namespace tomoseg {

/// An executor for which `RunWalks(executor, batch)` runs step-inl.h over its lane type.
template <typename E>
concept WalkExecutor =
    Executor<E> && requires(E& executor, const WalkBatch& batch) { RunWalks(executor, batch); };

/// The image and the seeds, as the walks read them on their device.
template <Executor E>
struct WalkField {
  BufferOf<E, Cell> cells;
  BufferOf<E, Cell> time_cells;
  BufferOf<E, WalkStart> starts;

  WalkField(E& executor, const VolumeView& image, std::span<const Seed> seeds, SeedKind kind,
            const Progress& progress) {
    const auto grey = ScaleGrey(executor, image);
    progress.Report(0.2);
    starts = MakeStarts(executor, image.shape, grey.data(), seeds, kind == SeedKind::kScribbles);
    progress.Report(0.4);
    cells = MakeCells<0, 2>(executor, image.shape, grey.data());
    if (image.shape.Rank() == kMaxAxes) {
      time_cells = MakeCells<kTimeAxis, kTimeAxis>(executor, image.shape, grey.data());
    }
  }

  /// A batch with no walks chosen yet.
  WalkBatch Batch(const VolumeInfo& image, const WalkOptions& options, HitCounter counter) const {
    WalkBatch batch{.cells = cells.data(),
                    .time_cells = time_cells.data(),
                    .starts = starts.data(),
                    .walks_per_seed = options.walks,
                    .hits_per_walk = options.steps / options.record_every,
                    .steps_per_hit = options.record_every,
                    .counter = counter};
    const Bricks bricks(image.shape);
    const auto weights = AxisWeights(image);
    for (int axis = 0; axis < kMaxAxes; ++axis) {
      batch.stride[axis] = bricks.Stride(axis);
      batch.leap[axis] = bricks.Leap(axis);
      batch.axis_cost[axis] = std::lround(-std::log2(weights[axis]) * (1 << kExponentBits));
    }
    return batch;
  }
};

/// Receives one label's hits, and must drain them.
template <Executor E>
using HitVisitor = std::function<void(Label label, LabelHits<E>& hits)>;

/// Runs the walks of each label in turn, from the lowest, and calls `visit` after each. `seeds` are
/// sorted by label, and `options` are complete. The hits depend on nothing else: not on the device,
/// the number of threads or the order of the seeds within a label. This holds 12 bytes a voxel on
/// the device, or 20 in 4D.
template <WalkExecutor E>
void WalkLabelByLabel(E& executor, const VolumeView& image, std::span<const Seed> seeds,
                      const WalkOptions& options, const Progress& progress,
                      const std::type_identity_t<HitVisitor<E>>& visit) {
  constexpr double kSetUpShare = 0.02;
  const WalkField<E> field(executor, image, seeds, options.seed_kind,
                           progress.Part(0, kSetUpShare));
  LabelHits<E> hits(executor, image.shape);
  WalkBatch batch = field.Batch(image, options, hits.counter());
  const Progress walking = progress.Part(kSetUpShare, 1);

  // Batches grow until they take long enough to fill any device, and not so long as to hold up a
  // cancellation.
  constexpr std::chrono::milliseconds kShortBatch(100);
  int64_t batch_walks = 256;
  for (auto next = seeds.begin(); next != seeds.end();) {
    const Label label = next->label;
    next = std::partition_point(next, seeds.end(), [&](Seed seed) { return seed.label == label; });
    const int64_t label_end = (next - seeds.begin()) * options.walks;
    while (batch.end_walk < label_end) {
      batch.first_walk = batch.end_walk;
      batch.end_walk = std::min(label_end, batch.first_walk + batch_walks);
      const auto start = std::chrono::steady_clock::now();
      RunWalks(executor, batch);
      executor.Read(batch.counter.listed_count);  // Waits for the device.
      if (batch.end_walk < label_end && std::chrono::steady_clock::now() - start < kShortBatch) {
        batch_walks *= 2;
      }
      walking.Report(static_cast<double>(batch.end_walk) / options.walks / seeds.size());
    }
    visit(label, hits);
  }
}

/// Each voxel takes the label with the most hits. See WalkLabelByLabel for the arguments.
template <WalkExecutor E>
WalkResult SegmentByWalks(E& executor, const VolumeView& image, std::span<const Seed> seeds,
                          const WalkOptions& options, const Progress& progress) {
  Tally<E> tally(executor, image.shape, options.uncertainty);
  tally.PinSeeds(seeds);
  WalkLabelByLabel(executor, image, seeds, options, progress,
                   [&](Label label, LabelHits<E>& hits) { tally.Settle(label, hits); });

  WalkResult result;
  if (options.uncertainty) {
    result.uncertainty = Volume<float>{image.shape, image.geometry, tally.TakeUncertainty()};
  }
  result.labels = {image.shape, image.geometry, tally.TakeLabels()};
  return result;
}

}  // namespace tomoseg
