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
Distribution ExactHits(const Volume<int16_t>& image, int64_t seed, double variance,
                       const WalkOptions& options) {
  const Shape& shape = image.shape;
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
        const double difference = image[to] - image.voxels[seed];
        const double spacing = axis == kTimeAxis ? 1 : image.geometry.SpacingMm(axis);
        const double mu = std::exp(-difference * difference / (2 * variance)) / (spacing * spacing);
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
};

class DistributionTest : public testing::TestWithParam<Case> {};

TEST_P(DistributionTest, HitsFollowTheMarkovKernel) {
  const auto [shape, spacing, record_every] = GetParam();
  const WalkOptions options{.walks = 200'000, .steps = 15, .record_every = record_every};
  const Volume<int16_t> image = NoisyImage(shape, spacing, shape.Count());
  ASSERT_EQ(TypicalRange(image.View()).high - TypicalRange(image.View()).low, 255);

  // A row of three seeds; the middle one walks, with its sigma from all three.
  const int64_t seed = shape.Index({shape[0] / 2, shape[1] / 2, shape[2] / 2, shape[3] / 2});
  const std::vector seeds = {Seed::At(seed, 1), Seed::At(seed - 1, 1), Seed::At(seed + 1, 1)};
  const double variance = (std::pow(image.voxels[seed - 1] - image.voxels[seed], 2) +
                           std::pow(image.voxels[seed + 1] - image.voxels[seed], 2)) /
                          3;

  CpuExecutor executor;
  LabelHits hits(executor, shape);
  const WalkSlab whole = WalkSlab::Whole(shape);
  const auto grey = ScaleGrey(executor, image.View(), whole);
  const auto starts = MakeStarts(executor, shape, grey.data(), seeds, SeedKind::kSlices);
  const WalkField field(executor, shape, grey.data(), whole);
  WalkBatch batch = field.Batch(image.View(), options, starts.data(), hits.counter());
  batch.end_walk = options.walks;
  RunWalks(executor, batch);

  const Distribution exact = ExactHits(image, seed, variance, options);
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
                    Case{{{5, 4, 3, 3}}, {1, 1, 2}, 3}));

}  // namespace
}  // namespace tomoseg
