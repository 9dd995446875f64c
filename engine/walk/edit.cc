#include "engine/walk/edit.h"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <numeric>

#include "engine/cpu/executor.h"
#include "engine/seeds/order.h"
#include "engine/walk/bricks.h"

namespace tomoseg {
namespace {

/// A seed's sigma depends on the seeds this many planes away, and so on those as far again.
constexpr int64_t kNearPlanes = 2;

/// How many planes a walk is unlikely to cross. Of 10^11 free walks, fewer than one gets 7 times as
/// far as they spread; one that is confined to a tube along the axis may.
int64_t MarginPlanes(const VolumeInfo& image, const WalkOptions& options) {
  constexpr double kSpreads = 7;
  const double spread = FreeSpread(image, options.steps, image.shape.Rank() - 1);
  return kNearPlanes + std::min<int64_t>(options.steps, std::llround(kSpreads * spread));
}

std::vector<Seed> Within(const WalkSlab& slab, std::span<const Seed> seeds) {
  std::vector<Seed> within;
  std::ranges::copy_if(seeds, std::back_inserter(within),
                       [&](Seed seed) { return slab.Contains(seed.index); });
  return within;
}

}  // namespace

SeedWalks Without(const SeedWalks& a, const SeedWalks& b) {
  SeedWalks rest;
  size_t j = 0;
  for (size_t i = 0; i < a.seeds.size(); ++i) {
    while (j < b.seeds.size() && ComesBefore(b.seeds[j], a.seeds[i])) ++j;
    if (j < b.seeds.size() && b.seeds[j] == a.seeds[i] &&
        std::ranges::equal(b.StartsOf(j), a.StartsOf(i))) {
      continue;
    }
    rest.seeds.push_back(a.seeds[i]);
    std::ranges::copy(a.StartsOf(i), std::back_inserter(rest.starts));
  }
  return rest;
}

SeedEdit FindSeedEdit(const VolumeInfo& image, const WalkOptions& options,
                      std::span<const Seed> before, std::span<const Seed> after) {
  const OrderedSeeds old_seeds(before);
  const OrderedSeeds new_seeds(after);
  SeedEdit edit{.differing = Without(old_seeds, new_seeds)};
  std::ranges::copy(Without(new_seeds, old_seeds), std::back_inserter(edit.differing));
  if (edit.differing.empty()) return edit;

  const auto [low, high] =
      std::ranges::minmax(edit.differing, {}, [](Seed seed) -> int64_t { return seed.index; });
  const WalkSlab near = WalkSlab::Around(image.shape, low.index, high.index, kNearPlanes);
  edit.near_before = Within(near, *old_seeds);
  edit.near_after = Within(near, *new_seeds);
  edit.slab = WalkSlab::Around(image.shape, low.index, high.index, MarginPlanes(image, options));
  return edit;
}

RunSet::RunSet(const Shape& shape, std::span<const Seed> seeds, std::span<const StoredChunk> chunks)
    : flags_(HitCounter::RunsFor(Bricks(shape).Count())) {
  const Bricks bricks(shape);
  for (const Seed seed : seeds) {
    flags_[bricks.Position(shape.At(seed.index)) / HitCounter::kRunVoxels] = 1;
  }
  for (const StoredChunk& chunk : chunks) {
    for (const KeptRun kept : chunk.runs) flags_[kept.run] = 1;
  }
  for (uint32_t run = 0; run < flags_.size(); ++run) {
    if (flags_[run] != 0) list_.push_back(run);
  }
}

RunSet RunSet::All(const Shape& shape) {
  RunSet all(shape, {}, {});
  std::ranges::fill(all.flags_, 1);
  all.list_.resize(all.flags_.size());
  std::iota(all.list_.begin(), all.list_.end(), 0);
  return all;
}

bool RunSet::Overlaps(const StoredChunk& chunk) const {
  const auto next = std::ranges::lower_bound(list_, chunk.first_run);
  return next != list_.end() && *next <= chunk.last_run;
}

template <typename T>
Volume<T> PatchRuns(const VolumeInfo& image, std::span<const T> earlier, const RunSet& runs,
                    const T* values) {
  const Shape& shape = image.shape;
  auto volume = Volume<T>::Zeros(shape, image.geometry);
  ParallelRanges(shape.Count(), [&](int64_t begin, int64_t end) {
    std::copy(earlier.begin() + begin, earlier.begin() + end, &volume.voxels[begin]);
  });
  // So many positions follow each other in the image too, up to any padding.
  constexpr int kRow = 1 << Bricks::kSideBits;
  const Bricks bricks(shape);
  CpuExecutor().ForEach(std::ssize(runs.list()), [&](int64_t i) {
    for (int row = 0; row < HitCounter::kRunVoxels; row += kRow) {
      const uint32_t position = runs.list()[i] * HitCounter::kRunVoxels + row;
      int count = kRow;
      while (count > 0 && !shape.Contains(bricks.At(position + count - 1))) --count;
      if (count == 0) continue;
      std::copy_n(values + i * HitCounter::kRunVoxels + row, count, &volume[bricks.At(position)]);
    }
  });
  return volume;
}

template Volume<Label> PatchRuns(const VolumeInfo&, std::span<const Label>, const RunSet&,
                                 const Label*);
template Volume<float> PatchRuns(const VolumeInfo&, std::span<const float>, const RunSet&,
                                 const float*);

}  // namespace tomoseg
