#pragma once

// Runs of the walks that can be corrected, and seeded edits to correct them with.

#include <algorithm>
#include <vector>

#include "engine/methods/engine.h"
#include "tests/support/scans.h"
#include "tests/support/seedings.h"

namespace tomoseg {

inline bool AreSame(const WalkResult& a, const WalkResult& b) {
  return std::ranges::equal(a.labels.voxels, b.labels.voxels) &&
         a.uncertainty.has_value() == b.uncertainty.has_value() &&
         (!a.uncertainty || std::ranges::equal(a.uncertainty->voxels, b.uncertainty->voxels));
}

/// What a service keeps from one run to the next.
struct KeptWalks {
  KeptWalks(Engine& engine, const VolumeView& image, std::vector<Seed> first_seeds,
            const WalkOptions& options)
      : engine(engine), image(image), options(options), seeds(std::move(first_seeds)), parts(1) {
    last.result = engine.WalkAndKeep(image, seeds, options, AppendingTo(parts[0]), {});
  }

  EarlierWalks Earlier() const {
    EarlierWalks earlier{seeds, {parts.begin(), parts.end()}, last.result.labels.voxels};
    if (last.result.uncertainty) earlier.uncertainty = last.result.uncertainty->voxels;
    return earlier;
  }

  void Correct(std::vector<Seed> new_seeds) { Correct(std::move(new_seeds), Earlier()); }
  void Correct(std::vector<Seed> new_seeds, const EarlierWalks& earlier) {
    std::vector<std::byte> part;
    last = engine.Correct(image, new_seeds, options, earlier, AppendingTo(part), {});
    if (last.ran_afresh) parts.clear();
    parts.push_back(std::move(part));
    seeds = std::move(new_seeds);
  }

  bool EqualsAFreshRun() const {
    return AreSame(last.result, engine.Walk(image, seeds, options, {}));
  }

  Engine& engine;
  VolumeView image;
  WalkOptions options;
  std::vector<Seed> seeds;
  std::vector<std::vector<std::byte>> parts;
  CorrectedWalks last;
};

/// A noisy 2D, 3D or 4D image that is long in its last axis, with seeds that a user keeps editing.
/// The walks are few and short, so that ties and voxels without hits are common.
class EditedScan {
 public:
  explicit EditedScan(uint64_t key) : key_(key) {
    const int rank = 2 + static_cast<int>(key % 3);
    Shape shape;
    for (int axis = 0; axis < rank; ++axis) {
      shape.size[axis] = axis == rank - 1 ? 30 + Below(40) : (key / 3 % 2 == 0 ? 16 : 3) + Below(4);
    }
    const Affine spacing = Affine::Scaling({1, 1, 1.0 + static_cast<double>(Below(3))});
    image = Generate<float>(
        shape, [&](const Point& at) { return 3.0F * at[0] + 20 * NoiseAt(at, key); }, {spacing});
    options = {.walks = 1 + static_cast<int>(Below(3)),
               .steps = 6 + static_cast<int>(Below(20)),
               .record_every = Below(2) == 0 ? 1 : 3,
               .seed_kind = key / 6 % 2 == 0 ? SeedKind::kSlices : SeedKind::kScribbles,
               .uncertainty = Below(4) != 0};
    if (key % 5 == 4) {
      channel_ = Generate<float>(shape, [&](const Point& at) { return NoiseAt(at, key + 1); });
      more_channels_ = {channel_.voxels.data()};
      options.more_channels = more_channels_;
    }
    drawn_ = Generate<int>(shape, [](const Point&) { return -1; });
    for (int i = 0; i < 6; ++i) Draw(false);
  }

  std::vector<Seed> Seeds() const {
    return SeedsWhere(image.shape, [&](const Point& at) { return drawn_[at]; });
  }

  /// Draws or erases a slice or a dab, or takes a label away.
  void Edit() {
    const int64_t what = Below(6);
    if (what < 5) return Draw(what == 0);
    std::ranges::replace(drawn_.voxels, AnyLabel(),
                         options.seed_kind == SeedKind::kSlices ? 0 : -1);
  }

  Volume<float> image;
  WalkOptions options;

 private:
  int64_t Below(int64_t limit) { return static_cast<int64_t>(RandomBits(key_, draws_++) % limit); }
  int AnyLabel() { return static_cast<int>(Below(6)) * (kLabelCount - 1) / 5; }

  /// Half of the time about a seed, so that it meets what is there.
  void Draw(bool erase) {
    const Shape& shape = image.shape;
    const std::vector<Seed> seeds = Seeds();
    const bool on_seed = !seeds.empty() && (erase || Below(2) == 0);
    const Point centre =
        shape.At(on_seed ? seeds[Below(std::ssize(seeds))].index : Below(shape.Count()));
    const bool is_slice = options.seed_kind == SeedKind::kSlices && Below(3) != 0;
    const int axis = Below(4) == 0 ? 0 : std::min(shape.Rank() - 1, 2);
    const int label = erase ? -1 : AnyLabel();
    const double radius = 1 + static_cast<double>(Below(4));
    for (int64_t i = 0; i < shape.Count(); ++i) {
      const Point at = shape.At(i);
      if (at[kTimeAxis] != centre[kTimeAxis] || (is_slice && at[axis] != centre[axis])) continue;
      if (Norm(ToVec3(at) - ToVec3(centre)) < radius) {
        drawn_[at] = label;
      } else if (is_slice) {
        drawn_[at] = erase ? -1 : std::max(drawn_[at], 0);
      }
    }
  }

  uint64_t key_;
  uint64_t draws_ = 0;
  /// Some scans have a second.
  Volume<float> channel_;
  std::vector<const void*> more_channels_;
  /// -1 where there is no seed.
  Volume<int> drawn_;
};

}  // namespace tomoseg
