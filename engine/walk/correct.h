#pragma once

// Corrections. A walk's path depends only on the image, its seed's place and its seed's sigma, and
// hits are integers. So taking the hits of the walks that changed out of the kept ones, and putting
// those of their successors in, gives the hits of a fresh run exactly.

#include <algorithm>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "engine/walk/correction.h"
#include "engine/walk/diffusion.h"
#include "engine/walk/edit.h"
#include "engine/walk/hit_cache.h"
#include "engine/walk/keep_hits.h"

namespace tomoseg {

/// Whether a walk ended in a trap of `slab`.
template <Executor E>
bool DrainAndFindTrapped(E& executor, LabelHits<E>& hits, const WalkSlab& slab) {
  auto buffer = executor.template Allocate<uint32_t>(1);
  uint32_t* trapped = buffer.data();
  hits.Drain([=] TOMOSEG_HOST_DEVICE(int64_t index, uint32_t /*hits*/) {
    if (slab.IsTrap(index)) E::Atomics::Exchange(trapped, 1U);
  });
  return executor.Read(trapped) != 0;
}

/// Runs the walks that an edit changed, on a slab of the image for as long as they stay in it.
template <WalkExecutor E>
class ChangedWalks {
 public:
  ChangedWalks(E& executor, const VolumeView& image, const WalkOptions& options,
               const SeedEdit& edit)
      : executor_(executor),
        image_(image),
        options_(options),
        slab_(edit.slab),
        grey_(ScaleGrey(executor, image, options, slab_)) {
    const SeedWalks before = WithStarts(edit.near_before);
    const SeedWalks after = WithStarts(edit.near_after);
    subtracted_ = Without(before, after);
    added_ = Without(after, before);
  }

  int64_t subtracted() const { return std::ssize(subtracted_.seeds); }
  int64_t added() const { return std::ssize(added_.seeds); }
  int64_t voxels_prepared() const { return slab_.end - slab_.first; }

  /// Appends the chunks of their hits to `part`. Call it once.
  void Run(std::vector<std::byte>& part, const Progress& progress) {
    MakeField();
    LabelHits<E> hits(executor_, image_.shape);
    const double share =
        static_cast<double>(subtracted()) / std::max<int64_t>(subtracted() + added(), 1);
    Run(subtracted_, true, hits, part, progress.Part(0, share));
    Run(added_, false, hits, part, progress.Part(share, 1));
  }

 private:
  SeedWalks WithStarts(const std::vector<Seed>& seeds) {
    const auto starts =
        executor_.ToHost(MakeStarts(executor_, image_.shape, grey_.data(), seeds, options_));
    return {seeds, {starts.begin(), starts.end()}};
  }

  void MakeField() {
    field_.emplace(executor_, image_.shape, grey_.data(), options_.channels(), slab_);
    grey_ = {};
  }

  void Run(const SeedWalks& walks, bool subtract, LabelHits<E>& hits, std::vector<std::byte>& part,
           const Progress& progress) {
    const auto starts = executor_.Borrow(std::span(walks.starts));
    const HitSink sink = AppendingTo(part);
    HitWriter writer(sink);
    WalkRunner<E> runner(executor_, std::ssize(walks.seeds), progress);
    ForEachLabel(walks.seeds, [&](Label label, int64_t first_seed, int64_t end_seed) {
      const size_t size_before = part.size();
      while (true) {
        runner.Run(field_->Batch(image_, options_, starts.data(), hits.counter()), first_seed,
                   end_seed);
        KeepHits(executor_, hits, label, subtract, writer);
        writer.Finish();
        if (!DrainAndFindTrapped(executor_, hits, slab_)) return;
        part.resize(size_before);
        field_.reset();
        slab_ = WalkSlab::Whole(image_.shape);
        grey_ = ScaleGrey(executor_, image_, options_, slab_);
        MakeField();
      }
    });
  }

  E& executor_;
  VolumeView image_;
  WalkOptions options_;
  WalkSlab slab_;
  /// Only until the field is made.
  BufferOf<E, uint16_t> grey_;
  std::optional<WalkField<E>> field_;
  SeedWalks subtracted_;
  SeedWalks added_;
};

/// Credits the hits that `chunks`, which are sorted by label, have in `runs`.
template <Executor E>
void SettleChunks(E& executor, const Shape& shape, std::span<const StoredChunk> chunks,
                  const RunSet& runs, Tally<E>& tally, const Progress& progress) {
  LabelHits<E> hits(executor, shape);
  const auto is_wanted = executor.Borrow(runs.flags());
  for (size_t i = 0; i < chunks.size(); ++i) {
    AddKeptHits(executor, chunks[i], is_wanted.data(), hits.counter());
    if (i + 1 == chunks.size() || chunks[i + 1].label != chunks[i].label) {
      tally.Settle(chunks[i].label, hits);
    }
    progress.Report(static_cast<double>(i + 1) / chunks.size());
  }
}

/// The earlier result, with that of `tally` in `runs`.
template <Executor E>
WalkResult PatchResult(E& executor, const VolumeInfo& image, const EarlierWalks& earlier,
                       const RunSet& runs, const TallyView& tally) {
  const bool uncertainty = tally.runner_up_hits != nullptr;
  const int64_t count = std::ssize(runs.list()) * HitCounter::kRunVoxels;
  const auto borrowed = executor.Borrow(runs.list());
  auto label_buffer = executor.template Allocate<Label>(count);
  auto map_buffer = executor.template Allocate<float>(uncertainty ? count : 0);
  const uint32_t* list = borrowed.data();
  Label* labels = label_buffer.data();
  float* map = map_buffer.data();
  const Shape shape = image.shape;
  const Bricks bricks(shape);
  executor.ForEach(count, [=] TOMOSEG_HOST_DEVICE(int64_t i) {
    const Point at = bricks.At(HitCounter::PositionIn(list, i));
    if (!shape.Contains(at)) return;
    labels[i] = tally.leader[shape.Index(at)];
    if (uncertainty) map[i] = tally.Uncertainty(shape.Index(at));
  });
  WalkResult result{
      PatchRuns(image, earlier.labels, runs, executor.ToHost(std::move(label_buffer)).data())};
  if (uncertainty) {
    result.uncertainty =
        PatchRuns(image, earlier.uncertainty, runs, executor.ToHost(std::move(map_buffer)).data());
  }
  return result;
}

/// No result, and nothing for `sink`, if the cache is of no use or a fresh run is less work.
template <WalkExecutor E>
std::optional<CorrectedWalks> CorrectFromCache(E& executor, const VolumeView& image,
                                               std::span<const Seed> seeds,
                                               const WalkOptions& options,
                                               const EarlierWalks& earlier, const HitSink& sink,
                                               const Progress& progress) {
  const uint64_t old_fingerprint = WalkFingerprint(image, options, earlier.seeds);
  const uint64_t fingerprint = WalkFingerprint(image, options, seeds);
  auto chunks = ReadHitCache(earlier.hits, old_fingerprint);
  if (!chunks) return std::nullopt;

  constexpr double kWalkShare = 0.7;
  CorrectedWalks corrected;
  const SeedEdit edit = FindSeedEdit(image, options, earlier.seeds, seeds);
  std::vector<std::byte> part;
  BeginHitPart(AppendingTo(part), fingerprint, old_fingerprint);
  if (!edit.differing.empty()) {
    ChangedWalks<E> walks(executor, image, options, edit);
    if (walks.subtracted() + walks.added() > std::ssize(seeds)) return std::nullopt;
    walks.Run(part, progress.Part(0, kWalkShare));
    corrected.seeds_subtracted = walks.subtracted();
    corrected.seeds_added = walks.added();
    corrected.voxels_prepared = walks.voxels_prepared();
  }
  EndHitPart(AppendingTo(part));

  const int64_t count = image.shape.Count();
  const bool can_patch = std::ssize(earlier.labels) == count &&
                         (!options.uncertainty || std::ssize(earlier.uncertainty) == count);
  const std::vector<StoredChunk> new_chunks = ChunksOfPart(part);
  const RunSet runs =
      can_patch ? RunSet(image.shape, edit.differing, new_chunks) : RunSet::All(image.shape);
  std::erase_if(*chunks, [&](const StoredChunk& chunk) { return !runs.Overlaps(chunk); });
  if (!AreIntact(*chunks)) return std::nullopt;
  chunks->insert(chunks->end(), new_chunks.begin(), new_chunks.end());
  std::ranges::sort(*chunks, {}, &StoredChunk::label);

  Tally<E> tally(executor, image.shape, options.uncertainty);
  tally.PinSeeds(seeds);
  SettleChunks(executor, image.shape, *chunks, runs, tally, progress.Part(kWalkShare, 1));
  corrected.result = can_patch ? PatchResult(executor, image, earlier, runs, tally.View())
                               : tally.TakeResult(image.geometry);
  corrected.voxels_settled = std::min(count, std::ssize(runs.list()) * HitCounter::kRunVoxels);
  sink(part);
  progress.Report(1);
  return corrected;
}

/// The result of SegmentByWalks on `seeds`, bit for bit, from what is left of an earlier run.
/// `sink` gets the next part of the cache.
template <WalkExecutor E>
CorrectedWalks CorrectWalks(E& executor, const VolumeView& image, std::span<const Seed> seeds,
                            const WalkOptions& options, const EarlierWalks& earlier,
                            const HitSink& sink, const Progress& progress) {
  auto corrected = CorrectFromCache(executor, image, seeds, options, earlier, sink, progress);
  if (corrected) return std::move(*corrected);
  return {.result = SegmentByWalks(executor, image, seeds, options, progress, sink),
          .ran_afresh = true,
          .seeds_added = std::ssize(seeds),
          .voxels_prepared = image.shape.Count(),
          .voxels_settled = image.shape.Count()};
}

}  // namespace tomoseg
