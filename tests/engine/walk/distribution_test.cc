// The walks against the paper's other route: powers of the Markov kernel of its Eq. 1, computed in
// doubles straight from the text.

#include <gtest/gtest.h>

#include <cmath>
#include <vector>

#include "engine/cpu/walks.h"
#include "engine/walk/diffusion.h"
#include "tests/support/scans.h"

namespace tomoseg {
namespace {

using Distribution = std::vector<double>;

/// The expected hits of one walk from `seed`, of which every `record_every`-th step counts.
/// Its sigma comes from itself and its two neighbours along x.
Distribution ExactHits(std::span<const Volume<int16_t>> channels, int64_t seed,
                       const WalkOptions& options) {
  const Volume<int16_t>& image = channels[0];
  const Shape& shape = image.shape;
  const auto likeness = [&](const Point& at) {
    double product = 1;
    for (const Volume<int16_t>& channel : channels) {
      const auto square = [&](int64_t i) {
        return std::pow(channel.voxels[i] - channel.voxels[seed], 2);
      };
      const double variance = (square(seed - 1) + square(seed + 1)) / 3;
      product *= std::exp(-square(shape.Index(at)) / (2 * variance));
    }
    return product;
  };
  Distribution now(shape.Count());
  Distribution hits(shape.Count());
  now[seed] = 1;
  for (int step = 1; step <= options.steps; ++step) {
    Distribution next(shape.Count());
    for (int64_t from = 0; from < shape.Count(); ++from) {
      std::vector<std::pair<int64_t, double>> moves;
      double total = 0;
      for (int side = 0; side < 2 * kMaxAxes; ++side) {
        const int axis = side / 2;
        const Point to = Moved(shape.At(from), axis, side % 2 * 2 - 1);
        if (!shape.Contains(to)) continue;
        const double spacing = axis == kTimeAxis ? 1 : image.geometry.SpacingMm(axis);
        const double mu = likeness(to) / (spacing * spacing);
        moves.emplace_back(shape.Index(to), mu);
        total += mu;
      }
      for (const auto& [to, mu] : moves) {
        if (now[from] > 0) next[to] += now[from] * mu / total;
      }
    }
    now = next;
    for (int64_t i = 0; step % options.record_every == 0 && i < shape.Count(); ++i)
      hits[i] += now[i];
  }
  return hits;
}

/// Grey values from 100 to 160, and far corners that pin the typical range to 255 levels, so that
/// scaling changes no difference.
Volume<int16_t> NoisyImage(const Shape& shape, Vec3 spacing, uint64_t key) {
  auto image =
      Generate<int16_t>(shape, [&](const Point& at) { return 100 + 60 * NoiseAt(at, key); },
                        {.to_patient = Affine::Scaling(spacing)});
  const int64_t tail = shape.Count() / 1000 + 2;
  image.voxels[0] = -1;  // The lowest value counts as padding.
  std::fill_n(image.voxels.begin() + 1, tail, 0);
  std::fill_n(image.voxels.end() - tail, tail, 255);
  return image;
}

struct Case {
  Shape shape;
  Vec3 spacing;
  int record_every;
  int channels = 1;
};

class DistributionTest : public testing::TestWithParam<Case> {};

TEST_P(DistributionTest, HitsFollowTheMarkovKernel) {
  const auto [shape, spacing, record_every, count] = GetParam();
  std::vector<Volume<int16_t>> channels;
  std::vector<const void*> more;
  for (int channel = 0; channel < count; ++channel) {
    channels.push_back(NoisyImage(shape, spacing, shape.Count() + channel));
    if (channel > 0) more.push_back(channels.back().voxels.data());
  }
  const WalkOptions options{
      .walks = 200'000, .steps = 15, .record_every = record_every, .more_channels = more};
  const Volume<int16_t>& image = channels[0];
  ASSERT_EQ(TypicalRange(image.View()).high - TypicalRange(image.View()).low, 255);

  // A row of three seeds; the middle one walks, with its sigma from all three.
  const int64_t seed = shape.Index({shape[0] / 2, shape[1] / 2, shape[2] / 2, shape[3] / 2});
  const std::vector seeds = {Seed::At(seed, 1), Seed::At(seed - 1, 1), Seed::At(seed + 1, 1)};

  CpuExecutor executor;
  LabelHits hits(executor, shape);
  const WalkSlab whole = WalkSlab::Whole(shape);
  const auto grey = ScaleGrey(executor, image.View(), options, whole);
  const auto starts = MakeStarts(executor, shape, grey.data(), seeds, options);
  const WalkField field(executor, shape, grey.data(), count, whole);
  WalkBatch batch = field.Batch(image.View(), options, starts.data(), hits.counter());
  batch.end_walk = options.walks;
  RunWalks(executor, batch);

  const Distribution exact = ExactHits(channels, seed, options);
  double distance = 0;
  for (int64_t i = 0; i < shape.Count(); ++i) {
    distance +=
        std::abs(static_cast<double>(batch.counter.hits[Bricks(shape).Position(shape.At(i))]) /
                     options.walks -
                 exact[i]);
  }
  // The total variation, with room for sampling noise and the approximate exponential.
  EXPECT_LT(distance / 2 / batch.hits_per_walk, 0.008);
}

INSTANTIATE_TEST_SUITE_P(
    Grids, DistributionTest,
    testing::Values(Case{{{6, 5, 1, 1}}, {1, 1, 1}, 1}, Case{{{5, 6, 4, 1}}, {1, 1, 1}, 1},
                    Case{{{5, 5, 5, 1}}, {1, 1.5, 3}, 1}, Case{{{6, 4, 5, 1}}, {1, 1, 1}, 5},
                    Case{{{17, 16, 16, 1}}, {1, 1, 1}, 1}, Case{{{16, 17, 17, 2}}, {1, 1, 1}, 1},
                    Case{{{5, 4, 3, 3}}, {1, 1, 2}, 3}, Case{{{6, 5, 1, 1}}, {1, 1, 1}, 1, 3},
                    Case{{{17, 16, 16, 1}}, {1, 1.5, 3}, 1, 2},
                    Case{{{5, 4, 3, 3}}, {1, 1, 2}, 3, 2}));

}  // namespace
}  // namespace tomoseg
