#include "engine/vertebra/carving/chain_model.h"

#include <algorithm>
#include <cmath>

namespace tomoseg::carving {
namespace {

/// Keeps a class from collapsing on a single value, such as the bottom of the window.
constexpr double kLeastDeviationHu = 10;
/// Keeps every path through the chain possible, however clear an observation is.
constexpr double kLeastLikelihood = 1e-12;
constexpr double kInitialSwitchProbability = 0.1;
/// Above muscle and blood, and below the mean of even an osteoporotic vertebra with its cortex.
constexpr double kLeastBoneMeanHu = 100;

double LogDensity(const ChainModel& model, int state, double hu) {
  const double score = (hu - model.mean_hu[state]) / model.deviation_hu[state];
  return -score * score / 2 - std::log(model.deviation_hu[state]);
}

Matrix Transitions(double leave_soft, double leave_bone) {
  return {Pair{1 - leave_soft, leave_soft}, Pair{leave_bone, 1 - leave_bone}};
}

}  // namespace

ChainTables Tabulate(const ChainModel& model) {
  const double bone = model.transition[0][1] / (model.transition[0][1] + model.transition[1][0]);
  ChainTables tables{{1 - bone, bone}, model.transition, {}};
  const auto [darker_hu, brighter_hu] = std::ranges::minmax(model.mean_hu);
  for (int level = 0; level < kLevelCount; ++level) {
    const double hu = std::clamp<double>(level + kWindowLowHu, darker_hu, brighter_hu);
    const double log_odds = LogDensity(model, 1, hu) - LogDensity(model, 0, hu);
    const double lesser = std::max(std::exp(-std::abs(log_odds)), kLeastLikelihood);
    tables.likelihood[level] = log_odds > 0 ? Pair{lesser, 1} : Pair{1, lesser};
  }
  return tables;
}

ChainModel Estimate(const ChainCounts& counts) {
  const auto ratio = [](uint64_t part, uint64_t whole) {
    return whole == 0 ? 0 : static_cast<double>(part) / static_cast<double>(whole);
  };
  ChainModel model;
  Pair leave;
  for (int state = 0; state < 2; ++state) {
    const uint64_t size = counts.transitions[0][state] + counts.transitions[1][state];
    const double mean = ratio(counts.level_sum[state], size);
    const double variance = ratio(counts.level_square_sum[state], size) - mean * mean;
    model.mean_hu[state] = mean + kWindowLowHu;
    model.deviation_hu[state] = std::sqrt(std::max(variance, std::pow(kLeastDeviationHu, 2)));
    const ChainCounts::Counts& from = counts.transitions[state];
    leave[state] = std::clamp(ratio(from[1 - state], from[0] + from[1]), kLeastTransition,
                              1 - kLeastTransition);
  }
  model.transition = Transitions(leave[0], leave[1]);
  return model;
}

Level KMeansThreshold(std::span<const uint32_t> histogram) {
  double count = 0;
  double sum = 0;
  for (int level = 0; level < kLevelCount; ++level) {
    count += histogram[level];
    sum += 1.0 * histogram[level] * level;
  }
  // The split with the least variance within the classes has the most between them.
  Level best = kLevelCount;
  double most_between = 0;
  double dark_count = 0;
  double dark_sum = 0;
  for (int level = 0; level < kLevelCount && dark_count < count; ++level) {
    if (dark_count > 0) {
      const double gap = (sum - dark_sum) / (count - dark_count) - dark_sum / dark_count;
      const double between = dark_count * (count - dark_count) * gap * gap;
      if (between > most_between) {
        most_between = between;
        best = level;
      }
    }
    dark_count += histogram[level];
    dark_sum += 1.0 * histogram[level] * level;
  }
  return best;
}

ChainModel InitialModel(std::span<const uint32_t> histogram) {
  const int threshold = KMeansThreshold(histogram);
  ChainCounts counts;
  for (int level = 0; level < kLevelCount; ++level) {
    const int state = level >= threshold;
    counts.Add(state, state, level, histogram[level]);
  }
  ChainModel model = Estimate(counts);
  model.transition = Transitions(kInitialSwitchProbability, kInitialSwitchProbability);
  return model;
}

bool HoldsBone(const ChainModel& model) {
  return model.mean_hu[1] >= kLeastBoneMeanHu && model.mean_hu[1] > model.mean_hu[0];
}

}  // namespace tomoseg::carving
