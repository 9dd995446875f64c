#include "engine/fusion/assessment.h"

#include <gmock/gmock.h>

namespace tomoseg::fusion {
namespace {

TEST(EstimateDiceTest, CountsTheExpectedErrorsOfBothKinds) {
  // Label 1: 90 right, 10 wrong and 20 missed. Label 2 is never found.
  const std::vector<Doubt> doubts = {
      {0, 100, 0.1F, 1, 0}, {1, 50, 0.4F, 0, 1}, {2, 10, 0.3F, 0, 2}};
  const auto dice = EstimateDice(doubts);
  EXPECT_EQ(dice.size(), 2);
  EXPECT_NEAR(dice.at(1), 180.0 / 210, 1e-6);
  EXPECT_EQ(dice.at(2), 0);
}

TEST(SuggestSlicesTest, PrefersDoubtAboutASmallLabelToAWideGap) {
  const Shape shape{{4, 60, 4, 1}};
  const Plan plan{.region = Region::Of(shape), .gap = 20, .stacks = {{1, {0, 40, 59}}}};
  const auto at = [&](int64_t y) { return shape.Index({0, y, 0, 0}); };
  const std::vector<Doubt> doubts = {
      {at(5), 1e5, 0, 1, 1}, {at(12), 900, 0.4F, 1, 0}, {at(46), 30, 0.4F, 2, 0}};
  EXPECT_THAT(SuggestSlices(doubts, shape, plan),
              testing::ElementsAre(Slice{1, 0, 46}, Slice{1, 0, 12}));
}

}  // namespace
}  // namespace tomoseg::fusion
