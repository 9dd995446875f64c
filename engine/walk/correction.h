#pragma once

// What Engine::WalkAndKeep and Engine::Correct take and give. engine/walk/correct.h has the method.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "engine/seeds/seed.h"
#include "engine/walk/result.h"

namespace tomoseg {

/// Receives one part of a cache of hits, front to back and piece by piece. Calls do not overlap,
/// but may come from any thread. A first run writes a whole cache, and each correction a further,
/// smaller part.
using HitSink = std::function<void(std::span<const std::byte>)>;

inline HitSink AppendingTo(std::vector<std::byte>& bytes) {
  return [&bytes](std::span<const std::byte> more) {
    bytes.insert(bytes.end(), more.begin(), more.end());
  };
}

/// What is left of a run on the same image. Nothing here is changed.
struct EarlierWalks {
  /// Sorted by label.
  std::span<const Seed> seeds;
  /// The parts of its cache, oldest first; parts may also be joined end to end. Each starts at a
  /// multiple of 8 bytes, as a mapped file does.
  std::vector<std::span<const std::byte>> hits;
  /// Its result as the walks gave it, before any clean-up. Where a map that is wanted is empty,
  /// every voxel is settled from the cache, which takes longer but no more walks.
  std::span<const Label> labels;
  std::span<const float> uncertainty;
};

struct CorrectedWalks {
  WalkResult result;
  /// Whether every walk was run, because that was less work or because the cache was missing, cut
  /// short, damaged, or of another version, other options or other seeds. The new part is then the
  /// whole cache. Otherwise the new cache is the earlier parts followed by the new one.
  bool ran_afresh = false;
  /// The seeds whose walks were taken away, and those whose walks were added.
  int64_t seeds_subtracted = 0;
  int64_t seeds_added = 0;
  /// How many voxels were made ready for walks, and how many had their label decided again.
  int64_t voxels_prepared = 0;
  int64_t voxels_settled = 0;
};

}  // namespace tomoseg
