#pragma once

// The format in which hits are kept for corrections, in the machine's byte order. A cache is one or
// more parts, and a part is a header, chunks and an end mark. A label's hits are the sum of its
// chunks, so a correction only ever appends.

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "engine/core/volume.h"
#include "engine/seeds/seed.h"
#include "engine/walk/correction.h"
#include "engine/walk/options.h"

namespace tomoseg {

/// A run of a HitCounter, and either how many words it packs into or at which it starts.
struct KeptRun {
  uint32_t run;
  uint32_t words;
};

/// In rising order, on all cores.
void SortRuns(std::span<KeptRun> runs);

/// Some runs of one label's hits.
struct HitChunk {
  Label label = 0;
  /// Whether these are the hits of walks that no longer count.
  bool subtracted = false;
  /// In rising order, with where in `words` each starts.
  std::span<const KeptRun> runs;
  /// See hit_packing.h.
  std::span<const uint64_t> words;
};

/// A chunk as it was read, with what can be known without touching its contents.
struct StoredChunk : HitChunk {
  uint32_t first_run = 0;
  uint32_t last_run = 0;
  uint64_t checksum = 0;
};

/// Whether the contents of all match their checksums.
bool AreIntact(std::span<const StoredChunk> chunks);

/// Stands for all that the hits depend on but the image's voxels. The order of the seeds does not
/// matter.
uint64_t WalkFingerprint(const VolumeInfo& image, const WalkOptions& options,
                         std::span<const Seed> seeds);

/// `fingerprint` is that of the hits with this part, and `follows` of those before it, if any.
void BeginHitPart(const HitSink& sink, uint64_t fingerprint, std::optional<uint64_t> follows);
/// `chunk` is not empty.
void WriteHitChunk(const HitSink& sink, const HitChunk& chunk);
void EndHitPart(const HitSink& sink);

/// The chunks of a cache, which point into `parts`. There is no result unless the parts
/// are whole, of this version, in their order and lead up to `fingerprint`.
std::optional<std::vector<StoredChunk>> ReadHitCache(
    std::span<const std::span<const std::byte>> parts, uint64_t fingerprint);

/// The chunks of a part that was just written.
std::vector<StoredChunk> ChunksOfPart(std::span<const std::byte> part);

}  // namespace tomoseg
