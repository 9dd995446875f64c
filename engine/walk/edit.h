#pragma once

// The host's share of a correction: which walks changed, and where that shows.

#include <cstdint>
#include <span>
#include <vector>

#include "engine/core/volume.h"
#include "engine/seeds/seed.h"
#include "engine/walk/batch.h"
#include "engine/walk/hit_cache.h"
#include "engine/walk/options.h"
#include "engine/walk/slab.h"

namespace tomoseg {

/// Seeds in the order of ComesBefore, each with the start of its walks in each channel.
struct SeedWalks {
  std::vector<Seed> seeds;
  std::vector<WalkStart> starts;

  std::span<const WalkStart> StartsOf(size_t seed) const {
    const size_t channels = starts.size() / seeds.size();
    return std::span(starts).subspan(seed * channels, channels);
  }
};

/// The walks of `a` that are not among those of `b`.
SeedWalks Without(const SeedWalks& a, const SeedWalks& b);

struct SeedEdit {
  /// The seeds that one list has and the other lacks, or gives another label.
  std::vector<Seed> differing;
  /// From each list, in order: those seeds, their neighbours, whose sigma they may change, and the
  /// neighbours of those. Any other seed here gets the same start from both.
  std::vector<Seed> near_before;
  std::vector<Seed> near_after;
  /// Holds all of these, and all but very rarely their walks.
  WalkSlab slab;
};

SeedEdit FindSeedEdit(const VolumeInfo& image, const WalkOptions& options,
                      std::span<const Seed> before, std::span<const Seed> after);

/// Some runs of a HitCounter.
class RunSet {
 public:
  /// Those that hold one of `seeds` or are in one of `chunks`.
  RunSet(const Shape& shape, std::span<const Seed> seeds, std::span<const StoredChunk> chunks);
  static RunSet All(const Shape& shape);

  /// For each run of the image, whether it is in the set.
  std::span<const uint8_t> flags() const { return flags_; }
  /// In rising order.
  std::span<const uint32_t> list() const { return list_; }

  /// Whether some run of `chunk` may be in the set.
  bool Overlaps(const StoredChunk& chunk) const;

 private:
  std::vector<uint8_t> flags_;
  std::vector<uint32_t> list_;
};

/// A copy of `earlier` in which the voxels of `runs`, one run after the other, have `values`. T is
/// Label or float.
template <typename T>
Volume<T> PatchRuns(const VolumeInfo& image, std::span<const T> earlier, const RunSet& runs,
                    const T* values);

}  // namespace tomoseg
