#include "engine/walk/options.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <vector>

#include "engine/core/random.h"
#include "engine/walk/batch.h"
#include "engine/walk/bricks.h"

namespace tomoseg {
namespace {

/// A walk's spread along an axis, as a multiple of the distance that it has to cover.
constexpr double kSpreadPerReach = 1.8;
/// Steps of all walks together for each voxel within their reach, and the most that are spent on
/// that; there is still one walk from each seed.
constexpr double kStepsPerVoxel = 300;
constexpr double kStepBudget = 1e10;
/// Enough hits are recorded for both. Dice falls steeply below a few tens for each voxel.
constexpr double kHitsPerWalk = 100;
constexpr double kHitsPerVoxel = 40;

/// The middle gap between slices that follow each other, halved; 0 if no two do.
double ReachBetweenSlices(std::span<const Slice> slices,
                          const std::array<double, kMaxAxes>& length) {
  std::vector<double> gaps;
  for (size_t i = 1; i < slices.size(); ++i) {
    const Slice& a = slices[i - 1];
    const Slice& b = slices[i];
    const bool in_line = a.axis == b.axis && (a.time == b.time || a.axis == kTimeAxis);
    if (in_line && b.index - a.index > 1) gaps.push_back((b.index - a.index) * length[a.axis]);
  }
  if (gaps.empty()) return 0;
  // By the voxels in them, so that a few close slices do not leave a wide gap unreached.
  std::ranges::sort(gaps);
  std::vector<double> up_to(gaps.size());
  std::inclusive_scan(gaps.begin(), gaps.end(), up_to.begin());
  return gaps[std::ranges::lower_bound(up_to, 0.75 * up_to.back()) - up_to.begin()] / 2;
}

/// With no gap to go by, an object is taken to be as deep as it is wide.
double ReachFromSections(const Seeding& seeding) {
  const auto labelled = std::ranges::count_if(seeding.seeds, [](Seed s) { return s.label != 0; });
  const double area = static_cast<double>(labelled) / seeding.slices.size();
  return (seeding.slices[0].axis == kTimeAxis ? 1 : std::sqrt(area / std::numbers::pi)) / 2;
}

/// The distance to the nearest seed that nine voxels in ten are within, from a sample of each.
double ReachFromScribbles(const Shape& shape, std::span<const Seed> seeds,
                          const std::array<double, kMaxAxes>& length) {
  std::vector<Point> sources(std::min<size_t>(seeds.size(), 2000));
  for (size_t i = 0; i < sources.size(); ++i) {
    sources[i] = shape.At(seeds[i * seeds.size() / sources.size()].index);
  }
  std::vector<double> squares(500, INFINITY);
  for (size_t i = 0; i < squares.size(); ++i) {
    const Point at = shape.At(RandomBits(0, i) % shape.Count());
    for (const Point& source : sources) {
      double square = 0;
      for (int axis = 0; axis < kMaxAxes; ++axis) {
        const double distance = (at[axis] - source[axis]) * length[axis];
        square += distance * distance;
      }
      squares[i] = std::min(squares[i], square);
    }
  }
  const auto ninth = squares.begin() + squares.size() * 9 / 10;
  std::ranges::nth_element(squares, ninth);
  return std::sqrt(*ninth) / 2;
}

/// How many time points lie between the seeded ones and the furthest from them.
int64_t ReachInTime(const Shape& shape, std::span<const Slice> slices) {
  int64_t furthest = 0;
  for (int64_t time = 0; time < shape[kTimeAxis]; ++time) {
    int64_t nearest = shape[kTimeAxis];
    for (const Slice& slice : slices) nearest = std::min(nearest, std::abs(slice.time - time));
    furthest = std::max(furthest, nearest);
  }
  return furthest;
}

double TotalWeight(const VolumeInfo& image) {
  const std::array<double, kMaxAxes> weights = AxisWeights(image);
  double total = 0;
  for (int axis = 0; axis < kMaxAxes; ++axis) {
    if (image.shape[axis] > 1) total += weights[axis];
  }
  return total;
}

int WalksToCover(double reach, int steps, const VolumeInfo& image, const Seeding& seeding) {
  const auto seeds = static_cast<double>(seeding.seeds.size());
  double voxels = image.shape.Count();  // Those within reach.
  if (seeding.kind == SeedKind::kSlices && image.shape.Rank() < kMaxAxes) {
    voxels = std::min(voxels, seeds * 2 * reach);
  }
  const double walks = std::min(kStepsPerVoxel * voxels, kStepBudget) / steps / seeds;
  return static_cast<int>(std::clamp<double>(std::ceil(walks), 1, kMaxWalks));
}

/// It must not depend on where the seeds are, or a correction would change every walk. So the gap
/// between slices is taken to be the one that suits walks of this length. Walks from a scribble or
/// a time point spread along several axes, and may have any number of voxels to cover.
int RecordingInterval(const WalkOptions& options, const VolumeInfo& image) {
  const int shortest = options.steps >= 30 ? 3 : 1;
  if (options.seed_kind == SeedKind::kScribbles || image.shape.Rank() == kMaxAxes) return shortest;
  const double gap = 2 * std::sqrt(options.steps / TotalWeight(image)) / kSpreadPerReach;
  const double hits_per_walk = std::max(kHitsPerWalk, kHitsPerVoxel * gap / options.walks);
  return std::max(static_cast<int>(options.steps / hits_per_walk), shortest) | 1;
}

}  // namespace

double Reach(const VolumeInfo& image, const Seeding& seeding) {
  std::array<double, kMaxAxes> length = AxisWeights(image);
  for (double& weight : length) weight = 1 / std::sqrt(weight);
  if (seeding.kind == SeedKind::kScribbles) {
    return ReachFromScribbles(image.shape, seeding.seeds, length);
  }
  const double between = ReachBetweenSlices(seeding.slices, length);
  return std::max<double>(between > 0 ? between : ReachFromSections(seeding),
                          ReachInTime(image.shape, seeding.slices));
}

int StepsToReach(double reach, const VolumeInfo& image) {
  const double spread = kSpreadPerReach * reach;
  return static_cast<int>(std::clamp(TotalWeight(image) * spread * spread, 20.0, 10'000.0));
}

WalkOptions CompleteWalkOptions(WalkOptions options, const VolumeInfo& image,
                                const Seeding& seeding) {
  const double reach = Reach(image, seeding);
  if (options.steps == 0) options.steps = StepsToReach(reach, image);
  if (options.walks == 0) options.walks = WalksToCover(reach, options.steps, image, seeding);
  options.seed_kind = seeding.kind;
  options.record_every = RecordingInterval(options, image);
  return options;
}

double FreeSpread(const VolumeInfo& image, int steps, int axis) {
  return std::sqrt(steps * AxisWeights(image)[axis] / std::max(TotalWeight(image), 1.0));
}

int64_t WalkMemoryBytes(const VolumeInfo& image, int64_t seed_count, bool uncertainty,
                        int channels) {
  const int64_t cells = sizeof(uint64_t) * (image.shape.Rank() == kMaxAxes ? 2 : 1);
  // The current label's hits, the leader's and perhaps the runner-up's, which become the map.
  const int64_t tally = sizeof(Label) + sizeof(uint32_t) * (uncertainty ? 3 : 2);
  // The first channel's grey levels are gone before the hits take their room.
  const int64_t grey = (channels - 1) * int64_t{sizeof(uint16_t)};
  return channels * (image.Bytes() + seed_count * int64_t{sizeof(WalkStart)}) +
         Bricks(image.shape).Count() * (channels * cells + grey + tally) +
         seed_count * int64_t{sizeof(Seed)};
}

std::array<double, kMaxAxes> AxisWeights(const VolumeInfo& image) {
  double finest = INFINITY;
  for (int axis = 0; axis < 3; ++axis) {
    if (image.shape[axis] > 1) finest = std::min(finest, image.geometry.SpacingMm(axis));
  }
  std::array<double, kMaxAxes> weights = {1, 1, 1, 1};
  for (int axis = 0; axis < 3; ++axis) {
    if (image.shape[axis] == 1) continue;
    // Rounded, so that a spacing's last digits, which differ between formats, change no label.
    const double ratio =
        std::round(std::min(image.geometry.SpacingMm(axis) / finest, 1e3) * 64) / 64;
    weights[axis] = 1 / (ratio * ratio);
  }
  return weights;
}

}  // namespace tomoseg
