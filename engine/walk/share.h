#pragma once

// The walks on several devices. As in the paper, each device walks from a share of the seeds, and
// the hits are added up. They are integers, so the sums are those of one device.

#include <algorithm>
#include <stdexcept>
#include <vector>

#include "engine/core/team.h"
#include "engine/walk/correct.h"

namespace tomoseg {
namespace internal {

struct IgnoreHits {
  TOMOSEG_HOST_DEVICE void operator()(int64_t /*index*/, uint32_t /*hits*/) const {}
};

/// The hits of all walks, sorted by label. They last as long as `team`.
template <WalkExecutor E>
std::vector<StoredChunk> GatherHits(E& executor, const VolumeView& image,
                                    std::span<const Seed> seeds, const WalkOptions& options,
                                    uint64_t fingerprint, Team& team, const Progress& progress) {
  // Enough that the members finish at nearly the same time.
  constexpr int kPiecesEach = 12;
  LabelWalks<E> walks(executor, image, seeds, options, progress.Part(0, kWalkSetUpShare));
  const auto count = std::min<int64_t>(std::ssize(seeds), int64_t{kPiecesEach} * team.size());
  const auto send = [&](int piece, const ByteSink& sink, const Progress& part) {
    BeginHitPart(sink, fingerprint, std::nullopt);
    HitWriter writer(sink);
    walks.Run(std::ssize(seeds) * piece / count, std::ssize(seeds) * (piece + 1) / count, part,
              [&](Label label, LabelHits<E>& hits) {
                KeepHits(executor, hits, label, false, writer);
                hits.Drain(IgnoreHits());
              });
    writer.Finish();
    EndHitPart(sink);
  };
  std::vector<StoredChunk> chunks;
  const auto receive = [&](int /*piece*/, std::span<const std::byte> bytes) {
    const auto read = ReadHitCache(std::span(&bytes, 1), fingerprint);
    if (!read || !AreIntact(*read)) throw std::runtime_error("another worker's hits are damaged");
    chunks.insert(chunks.end(), read->begin(), read->end());
  };
  team.Share({static_cast<int>(count), fingerprint, send, receive},
             progress.Part(kWalkSetUpShare, 1));
  std::ranges::sort(chunks, {}, &StoredChunk::label);
  return chunks;
}

}  // namespace internal

/// SegmentByWalks, by a team of several.
template <WalkExecutor E>
WalkResult ShareWalks(E& executor, const VolumeView& image, std::span<const Seed> seeds,
                      const WalkOptions& options, Team& team, const HitSink& sink,
                      const Progress& progress) {
  constexpr double kWalkShare = 0.9;
  const uint64_t fingerprint = WalkFingerprint(image, options, seeds);
  const std::vector<StoredChunk> chunks = internal::GatherHits(
      executor, image, seeds, options, fingerprint, team, progress.Part(0, kWalkShare));
  Tally<E> tally(executor, image.shape, options.uncertainty);
  tally.PinSeeds(seeds);
  SettleChunks(executor, image.shape, chunks, RunSet::All(image.shape), tally,
               progress.Part(kWalkShare, 1));
  if (sink) {
    BeginHitPart(sink, fingerprint, std::nullopt);
    for (const StoredChunk& chunk : chunks) {
      WriteHitChunk(sink, chunk);
      progress.Report(1);
    }
    EndHitPart(sink);
  }
  return tally.TakeResult(image.geometry);
}

}  // namespace tomoseg
