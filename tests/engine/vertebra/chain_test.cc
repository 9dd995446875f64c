#include "engine/vertebra/chain.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <functional>
#include <vector>

#include "engine/core/random.h"

namespace tomoseg::vertebra {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

Candidate At(double x, double y, double z, double volume_ml = 40, double agreement = 0.9) {
  return {{x, y, z}, volume_ml * 1000, agreement};
}

std::vector<double> ChainHeights(std::vector<Candidate> candidates) {
  std::ranges::sort(candidates, std::greater(), [](const Candidate& c) { return c.centre_mm.z; });
  std::vector<double> heights;
  for (const Candidate& member : ChooseChain(candidates)) heights.push_back(member.centre_mm.z);
  return heights;
}

TEST(Chain, FollowsACurveAndLeavesOutShoulderRibAndTable) {
  EXPECT_THAT(ChainHeights({At(0, -22, 112), At(5, -8, 86), At(8, 0, 58), At(5, 2, 29), At(0, 0, 0),
                            At(120, 0, 125, 60), At(45, 10, 45, 8), At(0, 90, 20), At(0, 90, -9)}),
              ElementsAre(112, 86, 58, 29, 0));
}

TEST(Chain, LeavesOutAJawAboveTheNeck) {
  EXPECT_THAT(ChainHeights({At(0, -55, 60, 20), At(0, 0, 51, 10), At(0, 0, 34, 10),
                            At(0, 0, 17, 10), At(0, 2, 0, 10)}),
              ElementsAre(51, 34, 17, 0));
}

TEST(Chain, KeepsBothSidesOfAMissedVertebra) {
  EXPECT_THAT(ChainHeights({At(0, 0, 116), At(0, 0, 87), At(0, 0, 29), At(0, 0, 0)}),
              ElementsAre(116, 87, 29, 0));
}

TEST(Chain, TakesNoSpeckBetweenTwoVertebrae) {
  EXPECT_THAT(ChainHeights({At(0, 0, 58), At(0, 0, 44, 1), At(0, 0, 29), At(0, 0, 0)}),
              ElementsAre(58, 29, 0));
}

TEST(Chain, NeedsOneConvincingMember) {
  EXPECT_THAT(ChainHeights({At(0, 0, 29, 40, 0.5), At(0, 0, 0, 2)}), IsEmpty());
  EXPECT_THAT(ChainHeights({At(0, 0, 29), At(0, 0, 0, 2)}), ElementsAre(29, 0));
}

/// Ballots of 8 mm³ each, whose votes scatter by up to 2 mm along each axis.
void Cast(Vec3 centre_mm, double volume_ml, std::vector<Ballot>& ballots) {
  for (int i = 0; i < volume_ml * 125; ++i) {
    const auto scatter = [&](int axis) { return 4.0 * RandomUnit(axis, ballots.size()) - 2; };
    ballots.push_back({centre_mm, centre_mm + Vec3{scatter(0), scatter(1), scatter(2)}});
  }
}

TEST(Candidates, TheSameDistanceSeparatesSmallVertebraeButNotHalvesOfALargeOne) {
  std::vector<Ballot> ballots;
  Cast({0, 0, 214}, 9, ballots);
  Cast({0, 0, 200}, 9, ballots);
  Cast({0, 0, 14}, 35, ballots);
  Cast({0, 0, 0}, 35, ballots);

  const std::vector<Candidate> found = FindCandidates(ballots, 8);

  ASSERT_EQ(found.size(), 3);
  EXPECT_NEAR(found[0].centre_mm.z, 214, 0.3);
  EXPECT_NEAR(found[1].centre_mm.z, 200, 0.3);
  EXPECT_NEAR(found[2].centre_mm.z, 7, 1);
  EXPECT_DOUBLE_EQ(found[1].volume_mm3, 9000);
  EXPECT_DOUBLE_EQ(found[2].volume_mm3, 70000);
}

}  // namespace
}  // namespace tomoseg::vertebra
