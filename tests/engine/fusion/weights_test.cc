#include "engine/fusion/weights.h"

#include <gtest/gtest.h>

#include <cmath>
#include <vector>

#include "engine/core/random.h"

namespace tomoseg::fusion {
namespace {

/// Pairs of labels with random cues, of which the truth is drawn by the odds under `weights`.
std::vector<Trial> DrawTrials(const CueWeights& weights) {
  std::vector<Trial> trials(20'000);
  uint64_t draw = 0;
  for (Trial& trial : trials) {
    trial = {.candidates = {.count = 2, .label = {0, 5}}, .cost = 1};
    for (int i = 0; i < 2; ++i) {
      for (int cue = 0; cue < kBeyond; ++cue)
        trial.candidates.cues[i][cue] = 4 * RandomUnit(9, draw++) - 2;
    }
    const float odds =
        std::exp(trial.candidates.Score(1, weights) - trial.candidates.Score(0, weights));
    trial.truth = RandomUnit(9, draw++) < odds / (1 + odds) ? 5 : 0;
  }
  return trials;
}

TEST(FitWeightsTest, FindsTheWeightsThatMadeTheTrials) {
  const CueWeights truth = {0, 1, -0.5, 0.25, 1.25, 0.5, 0};
  const CueWeights fitted = FitWeights(DrawTrials(truth));
  for (int cue = 0; cue < kBeyond; ++cue) EXPECT_NEAR(fitted[cue], truth[cue], 0.12) << cue;
  EXPECT_EQ(fitted[kBeyond], kUsualWeights[kBeyond]);
}

TEST(FitWeightsTest, LeavesOutWalksThatMislead) {
  EXPECT_EQ(FitWeights(DrawTrials({1, 0, 0, -1, 1, 0, 0}))[kWalks], 0);
}

TEST(FitWeightsTest, KeepsTheUsualOnesWithoutTrials) { EXPECT_EQ(FitWeights({}), kUsualWeights); }

}  // namespace
}  // namespace tomoseg::fusion
