#pragma once

// Diffusion without edges (Lösel and Heuveline 2016, section 2.1): random walks start at every
// seed and prefer voxels whose grey value is like their seed's, and each voxel takes the label
// whose walks hit it most often. docs/walks.md lists the departures from the paper.

#include <algorithm>
#include <chrono>
#include <functional>
#include <optional>
#include <span>
#include <type_traits>
#include <utility>

#include "engine/core/executor.h"
#include "engine/core/progress.h"
#include "engine/walk/batch.h"
#include "engine/walk/field.h"
#include "engine/walk/hits.h"
#include "engine/walk/keep_hits.h"
#include "engine/walk/options.h"
#include "engine/walk/result.h"
#include "engine/walk/tally.h"

namespace tomoseg {

/// An executor for which `RunWalks(executor, batch)` runs step-inl.h over its lane type.
template <typename E>
concept WalkExecutor =
    Executor<E> && requires(E& executor, const WalkBatch& batch) { RunWalks(executor, batch); };

/// Calls `body(label, first, end)` for each label of `seeds`, which are sorted by it.
template <typename Body>
void ForEachLabel(std::span<const Seed> seeds, const Body& body) {
  for (auto next = seeds.begin(); next != seeds.end();) {
    const auto first = next;
    const Label label = first->label;
    next = std::partition_point(first, seeds.end(), [&](Seed seed) { return seed.label == label; });
    body(label, first - seeds.begin(), next - seeds.begin());
  }
}

/// Runs walks in batches, which grow until they take long enough to fill any device, and not so
/// long as to hold up a cancellation.
template <WalkExecutor E>
class WalkRunner {
 public:
  /// `progress` counts through `seed_count` seeds.
  WalkRunner(E& executor, int64_t seed_count, Progress progress)
      : executor_(executor), seed_count_(seed_count), progress_(std::move(progress)) {}

  void Run(WalkBatch batch, int64_t first_seed, int64_t end_seed) {
    constexpr std::chrono::milliseconds kShortBatch(100);
    const int64_t end = end_seed * batch.walks_per_seed;
    for (batch.end_walk = first_seed * batch.walks_per_seed; batch.end_walk < end;) {
      batch.first_walk = batch.end_walk;
      batch.end_walk = std::min(end, batch.first_walk + batch_walks_);
      const auto start = std::chrono::steady_clock::now();
      RunWalks(executor_, batch);
      executor_.Read(batch.counter.listed_count);  // Waits for the device.
      if (batch.end_walk < end && std::chrono::steady_clock::now() - start < kShortBatch) {
        batch_walks_ *= 2;
      }
      progress_.Report(static_cast<double>(batch.end_walk) / batch.walks_per_seed / seed_count_);
    }
  }

 private:
  E& executor_;
  int64_t seed_count_;
  Progress progress_;
  int64_t batch_walks_ = 256;
};

/// Receives one label's hits, and must drain them.
template <Executor E>
using HitVisitor = std::function<void(Label label, LabelHits<E>& hits)>;

/// Of the walks' time, for making them ready.
inline constexpr double kWalkSetUpShare = 0.02;

/// The walks from some seeds, ready to run. This holds 12 bytes a voxel on the device, or 20 in 4D,
/// and 8 or 16 for each further channel.
template <WalkExecutor E>
class LabelWalks {
 public:
  /// `seeds` are sorted by label and must outlive this, and `options` are complete. The hits depend
  /// on nothing else: not on the device, the number of threads or the order of the seeds within a
  /// label.
  LabelWalks(E& executor, const VolumeView& image, std::span<const Seed> seeds,
             const WalkOptions& options, const Progress& progress)
      : executor_(executor), seeds_(seeds) {
    const WalkSlab whole = WalkSlab::Whole(image.shape);
    auto grey = ScaleGrey(executor, image, options, whole);
    progress.Report(0.2);
    starts_ = MakeStarts(executor, image.shape, grey.data(), seeds, options);
    progress.Report(0.4);
    field_.emplace(executor, image.shape, grey.data(), options.channels(), whole);
    grey = {};
    hits_.emplace(executor, image.shape);
    batch_ = field_->Batch(image, options, starts_.data(), hits_->counter());
  }

  /// Walks from the seeds from `begin` up to `end`, label by label, and calls `visit` after each.
  void Run(int64_t begin, int64_t end, const Progress& progress, const HitVisitor<E>& visit) {
    WalkBatch batch = batch_;
    batch.starts += begin * batch.channels;
    WalkRunner<E> runner(executor_, end - begin, progress);
    ForEachLabel(seeds_.subspan(begin, end - begin), [&](Label label, int64_t first, int64_t last) {
      runner.Run(batch, first, last);
      visit(label, *hits_);
    });
  }

 private:
  E& executor_;
  std::span<const Seed> seeds_;
  BufferOf<E, WalkStart> starts_;
  std::optional<WalkField<E>> field_;
  std::optional<LabelHits<E>> hits_;
  WalkBatch batch_{};
};

/// Runs all of a LabelWalks.
template <WalkExecutor E>
void WalkLabelByLabel(E& executor, const VolumeView& image, std::span<const Seed> seeds,
                      const WalkOptions& options, const Progress& progress,
                      const std::type_identity_t<HitVisitor<E>>& visit) {
  LabelWalks<E>(executor, image, seeds, options, progress.Part(0, kWalkSetUpShare))
      .Run(0, std::ssize(seeds), progress.Part(kWalkSetUpShare, 1), visit);
}

/// Each voxel takes the label with the most hits. See LabelWalks for the arguments. If there
/// is a `sink`, it gets a cache of all hits, from which CorrectWalks can go on.
template <WalkExecutor E>
WalkResult SegmentByWalks(E& executor, const VolumeView& image, std::span<const Seed> seeds,
                          const WalkOptions& options, const Progress& progress,
                          const HitSink& sink = {}) {
  Tally<E> tally(executor, image.shape, options.uncertainty);
  tally.PinSeeds(seeds);
  if (sink) BeginHitPart(sink, WalkFingerprint(image, options, seeds), std::nullopt);
  HitWriter writer(sink);
  WalkLabelByLabel(executor, image, seeds, options, progress, [&](Label label, LabelHits<E>& hits) {
    if (sink) KeepHits(executor, hits, label, false, writer);
    tally.Settle(label, hits);
  });
  writer.Finish();
  if (sink) EndHitPart(sink);
  return tally.TakeResult(image.geometry);
}

}  // namespace tomoseg
