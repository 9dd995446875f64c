#include "engine/seeds/projection.h"

#include <gtest/gtest.h>

#include <cmath>
#include <random>

namespace tomoseg {
namespace {

using Colour = std::array<double, 2>;

/// Two channels in which each label has a mean colour, and noise that is `mix` times two normal
/// numbers.
Projection Learn(const std::vector<Colour>& means, const std::array<Colour, 2>& mix) {
  const Shape shape = {{64, 64, 16, 1}};
  std::array channels = {Volume<double>::Zeros(shape), Volume<double>::Zeros(shape)};
  std::mt19937 random(means.size());
  std::normal_distribution normal;
  LabelSamples samples;
  for (int64_t index = 0; index < shape.Count(); ++index) {
    const Label label = index % means.size();
    const Colour noise = {normal(random), normal(random)};
    for (int i = 0; i < 2; ++i) {
      channels[i].voxels[index] = means[label][i] + mix[i][0] * noise[0] + mix[i][1] * noise[1];
    }
    samples.Add(index, label);
  }
  return LearnProjection(std::array{channels[0].View(), channels[1].View()}, samples);
}

TEST(ProjectionTest, TwoLabelsGetFishersDiscriminantOnAnyScale) {
  // The covariance is [[1, s], [s, 2s²]], and its inverse takes (3, 0) to (6, -3/s).
  for (const double s : {1e-6, 1.0, 1e6}) {
    const Projection projection = Learn({{5, 7 * s}, {8, 7 * s}}, {{{1, 0}, {s, s}}});
    EXPECT_NEAR(projection.weights[1] / projection.weights[0] * s, -0.5, 0.03) << s;
    EXPECT_FALSE(projection.confused);
  }
}

TEST(ProjectionTest, TwoStainsOnADarkGroundStayApart) {
  const Projection projection = Learn({{0, 0}, {6, 0}, {0, 6}}, {{{1, 0}, {0, 1}}});
  EXPECT_NEAR(projection.weights[1] / projection.weights[0], -1, 0.1);
  EXPECT_FALSE(projection.confused);
}

TEST(ProjectionTest, AChannelThatIsFlatInTheSamplesDoesNotCount) {
  const Projection projection = Learn({{200, 0}, {200, 4}}, {{{0, 0}, {0, 1}}});
  EXPECT_LT(std::abs(projection.weights[0] / projection.weights[1]), 1e-6);
}

TEST(ProjectionTest, OnlyLabelsThatTheSumMergesAreConfused) {
  std::vector<Colour> grid;
  for (const double x : {0, 4, 8}) {
    for (const double y : {0, 4, 8}) grid.push_back({x, y});
  }
  EXPECT_TRUE(Learn(grid, {{{1, 0}, {0, 1}}}).confused);
  EXPECT_FALSE(Learn({{0, 0}, {4, 4}, {4, 4}, {4, 4}}, {{{1, 0}, {0, 1}}}).confused);
  EXPECT_FALSE(Learn({{1, 1}}, {{{1, 0}, {0, 1}}}).confused);
}

TEST(LabelSamplesTest, AreBoundedAndDoNotDependOnTheOrder) {
  constexpr int64_t kCount = 100'000;
  LabelSamples rising;
  LabelSamples falling;
  for (int64_t index = 0; index < kCount; ++index) {
    rising.Add(index, 7);
    falling.Add(kCount - 1 - index, 7);
  }
  EXPECT_GT(rising.Of(7).size(), 3000);
  EXPECT_LT(rising.Of(7).size(), 10'000);
  EXPECT_TRUE(std::equal(rising.Of(7).begin(), rising.Of(7).end(), falling.Of(7).rbegin(),
                         falling.Of(7).rend()));
}

}  // namespace
}  // namespace tomoseg
