#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <vector>

#include "engine/cpu/executor.h"
#include "engine/vertebra/carving/sem.h"

namespace tomoseg::carving {
namespace {

/// The classes overlap, so that a step's neighbours matter.
const ChainModel kModel = {{30, 200}, {60, 110}, {Pair{0.95, 0.05}, Pair{0.15, 0.85}}};

struct Simulation {
  std::vector<int> classes;
  HostBuffer<Level> levels;
};

Simulation Simulate(const ChainModel& model, int steps, uint64_t seed) {
  Simulation chain{{}, HostBuffer<Level>(steps)};
  uint64_t draws = 0;
  const auto uniform = [&] { return RandomUnit(~seed, draws++); };
  for (int t = 0, state = 0; t < steps; ++t) {
    state = uniform() < model.transition[state][1];
    const double radius = std::sqrt(-2 * std::log(1 - uniform()));
    const double normal = radius * std::cos(2 * std::numbers::pi * uniform());
    chain.classes.push_back(state);
    chain.levels[t] =
        LevelOf(std::lround(model.mean_hu[state] + model.deviation_hu[state] * normal));
  }
  return chain;
}

struct Decoded {
  std::vector<float> bone_probability;
  ChainCounts counts;
};

Decoded Decode(const HostBuffer<Level>& levels, uint64_t key) {
  CpuExecutor executor;
  const ChainExtent chain{0, levels.size()};
  std::vector<float> probability(levels.size());
  const auto counts =
      DecodeChains(executor, {&chain, 1}, {&kModel, 1}, levels.data(), key, probability.data());
  return {probability, counts[0]};
}

/// kModel's density of an observation, up to a common factor.
long double Density(int state, Level level) {
  const double hu = std::clamp<double>(level + kWindowLowHu, kModel.mean_hu[0], kModel.mean_hu[1]);
  const double score = (hu - kModel.mean_hu[state]) / kModel.deviation_hu[state];
  return std::exp(-score * score / 2) / kModel.deviation_hu[state] * 100;
}
constexpr Pair kStationary = {0.75, 0.25};

/// Sums the weight of every sequence of classes, one by one.
std::vector<double> BruteForcePosterior(const HostBuffer<Level>& levels) {
  std::vector<double> bone(levels.size());
  double total = 0;
  for (int classes = 0; classes < 1 << levels.size(); ++classes) {
    double weight = kStationary[classes & 1];
    for (int t = 0; t < levels.size(); ++t) {
      const int state = classes >> t & 1;
      if (t > 0) weight *= kModel.transition[classes >> (t - 1) & 1][state];
      weight *= Density(state, levels[t]);
    }
    total += weight;
    for (int t = 0; t < levels.size(); ++t) bone[t] += weight * (classes >> t & 1);
  }
  for (double& weight : bone) weight /= total;
  return bone;
}

/// The weight of all sequences in which the steps from `first` have the classes `fixed`, by one
/// uncut forward recursion.
long double Evidence(const HostBuffer<Level>& levels, int first = 0, std::vector<int> fixed = {}) {
  std::array<long double, 2> weight = {kStationary[0], kStationary[1]};
  for (int t = 0; t < levels.size(); ++t) {
    const auto before = weight;
    for (int state = 0; state < 2; ++state) {
      const bool barred = t >= first && t < first + std::ssize(fixed) && fixed[t - first] != state;
      const long double prior =
          before[0] * kModel.transition[0][state] + before[1] * kModel.transition[1][state];
      weight[state] = barred ? 0 : prior * Density(state, levels[t]);
    }
  }
  return weight[0] + weight[1];
}

TEST(CarvingChain, PosteriorsOfShortChainsMatchBruteForce) {
  for (int steps = 1; steps <= 14; ++steps) {
    const Simulation chain = Simulate(kModel, steps, steps);
    const std::vector<double> expected = BruteForcePosterior(chain.levels);
    const Decoded decoded = Decode(chain.levels, 0);
    for (int t = 0; t < steps; ++t) EXPECT_NEAR(decoded.bone_probability[t], expected[t], 1e-6);
  }
}

TEST(CarvingChain, CuttingIntoSegmentsLeavesPosteriorsExact) {
  for (const int steps : {kSegmentSteps, kSegmentSteps + 1, 5 * kSegmentSteps - 1}) {
    const Simulation chain = Simulate(kModel, steps, steps);
    const Decoded decoded = Decode(chain.levels, 0);
    for (int t = 0; t < steps; ++t) {
      EXPECT_NEAR(decoded.bone_probability[t],
                  Evidence(chain.levels, t, {1}) / Evidence(chain.levels), 1e-6);
    }
  }
}

TEST(CarvingChain, DrawsFollowTheJointPosteriorAcrossSegments) {
  // Steps that could be either class. Drawing them singly would switch far more often than this.
  HostBuffer<Level> levels(3 * kSegmentSteps + 5);
  std::ranges::fill(levels, LevelOf(130));
  double expected_switches = 0;
  double expected_bone = 0;
  for (int t = 0; t < levels.size(); ++t) {
    expected_bone += Evidence(levels, t, {1}) / Evidence(levels);
    if (t > 0) expected_switches += Evidence(levels, t - 1, {0, 1}) / Evidence(levels);
  }
  // The step before the first is soft in this share of the chains that start as bone.
  expected_switches += kModel.transition[1][0] * Evidence(levels, 0, {1}) / Evidence(levels);

  constexpr int kDraws = 4000;
  double switches = 0;
  double bone = 0;
  for (int key = 0; key < kDraws; ++key) {
    const auto transitions = Decode(levels, key).counts.transitions;
    switches += transitions[0][1];
    bone += transitions[0][1] + transitions[1][1];
  }
  EXPECT_NEAR(switches / kDraws, expected_switches, 0.2);
  EXPECT_NEAR(bone / kDraws, expected_bone, 1.5);
}

TEST(CarvingChain, StaysFiniteWhenEveryStepDefiesTheModel) {
  const ChainModel rigid = {
      {0, 1000},
      {10, 10},
      {Pair{1 - kLeastTransition, kLeastTransition}, Pair{kLeastTransition, 1 - kLeastTransition}}};
  std::vector<Level> levels(1000);
  for (size_t t = 0; t < levels.size(); ++t) levels[t] = LevelOf(t % 2 == 0 ? 0 : 1000);
  CpuExecutor executor;
  const ChainExtent chain{0, std::ssize(levels)};
  std::vector<float> probability(levels.size());
  DecodeChains(executor, {&chain, 1}, {&rigid, 1}, levels.data(), 0, probability.data());
  for (size_t t = 0; t < levels.size(); ++t) ASSERT_NEAR(probability[t], t % 2, 1e-3);
}

TEST(CarvingSem, RecoversKnownParametersAndBeatsAThreshold) {
  const ChainModel truth = {{40, 300}, {45, 120}, {Pair{0.98, 0.02}, Pair{0.06, 0.94}}};
  constexpr int kSteps = 200000;
  for (uint64_t seed = 0; seed < 3; ++seed) {
    const Simulation chain = Simulate(truth, kSteps, seed);
    CpuExecutor executor;
    const std::vector<ChainExtent> extents = {{0, kSteps}};
    const auto result = SegmentChains(executor, extents, chain.levels, {});
    for (int state = 0; state < 2; ++state) {
      const ChainModel& model = result.models[0];
      EXPECT_NEAR(model.mean_hu[state], truth.mean_hu[state], 4);
      EXPECT_NEAR(model.deviation_hu[state], truth.deviation_hu[state], 3);
      EXPECT_NEAR(model.transition[state][1], truth.transition[state][1], 0.01);
    }

    const auto histogram = Histograms(executor, extents, chain.levels.data());
    const Level threshold = KMeansThreshold({histogram.data(), kLevelCount});
    int chain_errors = 0;
    int threshold_errors = 0;
    for (int t = 0; t < kSteps; ++t) {
      chain_errors += IsMostProbablyBone(result.bone_probability[t]) != (chain.classes[t] == 1);
      threshold_errors += (chain.levels[t] >= threshold) != (chain.classes[t] == 1);
    }
    EXPECT_LT(chain_errors, threshold_errors / 4);
  }
}

TEST(CarvingSem, FindsNoBoneInAnEmptyOrEvenChain) {
  CpuExecutor executor;
  HostBuffer<Level> levels(500);
  std::ranges::fill(levels, LevelOf(40));
  const auto result = SegmentChains(executor, {{0, 0}, {0, 500}}, levels, {});
  EXPECT_FALSE(HoldsBone(result.models[0]));
  EXPECT_FALSE(HoldsBone(result.models[1]));
}

TEST(CarvingKMeans, SplitsAtTheWidestGap) {
  std::vector<uint32_t> histogram(kLevelCount);
  histogram[10] = histogram[60] = histogram[500] = histogram[600] = 100;
  EXPECT_EQ(KMeansThreshold(histogram), 61);
}

}  // namespace
}  // namespace tomoseg::carving
