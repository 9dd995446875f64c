#pragma once

// The parameters of the hidden Markov chain (Section III), and how they are estimated. Class 0 is
// soft tissue and class 1 is bone.

#include <array>
#include <cstdint>
#include <span>

#include "engine/core/host_device.h"

namespace tomoseg::carving {

/// The chain observes Hounsfield units clamped to this window. The paper clamps nothing, but then
/// air, metal or cement takes one of the two classes for itself.
inline constexpr int kWindowLowHu = -100;
inline constexpr int kWindowHighHu = 1300;
inline constexpr int kLevelCount = kWindowHighHu - kWindowLowHu + 1;

/// An observation: Hounsfield units above the bottom of the window.
using Level = uint16_t;

TOMOSEG_HOST_DEVICE inline Level LevelOf(int hu) {
  return (hu < kWindowLowHu    ? kWindowLowHu
          : hu > kWindowHighHu ? kWindowHighHu
                               : hu) -
         kWindowLowHu;
}

/// A number for each class, and one for each pair of classes, as [from][to].
using Pair = std::array<double, 2>;
using Matrix = std::array<Pair, 2>;

/// No estimated transition is less likely than this.
inline constexpr double kLeastTransition = 1e-4;

/// A stationary chain of two classes, each with Gaussian observations.
struct ChainModel {
  Pair mean_hu = {};
  Pair deviation_hu = {};
  Matrix transition = {};
};

/// A ChainModel in the form that devices use. It is computed on the host, so that all devices work
/// with the same bits.
struct ChainTables {
  /// The stationary probability of each class.
  Pair prior;
  Matrix transition;
  /// The likelihood of each level under each class, scaled so that the larger is 1.
  std::array<Pair, kLevelCount> likelihood;
};

/// Levels beyond a class's mean, on the side away from the other class, count as that mean. Else
/// the wider Gaussian would win both tails, and fat would be bone.
ChainTables Tabulate(const ChainModel& model);

/// Sums over a chain whose classes are known. They are integers, so their order does not matter.
struct ChainCounts {
  using Counts = std::array<uint64_t, 2>;

  /// The steps into each class from each class, as [from][to].
  std::array<Counts, 2> transitions = {};
  Counts level_sum = {}, level_square_sum = {};
  /// The steps whose most probable class differs from that of the previous iteration.
  uint64_t changed = 0;

  /// Counts `steps` steps from class `from` to class `to`, each of which observes `level`.
  TOMOSEG_HOST_DEVICE void Add(int from, int to, uint64_t level, uint64_t steps = 1) {
    transitions[from][to] += steps;
    level_sum[to] += steps * level;
    level_square_sum[to] += steps * level * level;
  }
};

/// SEM's maximisation step: the most likely model, given the classes that were drawn.
ChainModel Estimate(const ChainCounts& counts);

/// K-means with two classes, solved exactly on a histogram of levels: the lowest level of the
/// brighter class.
Level KMeansThreshold(std::span<const uint32_t> histogram);

/// Where SEM starts: the classes of K-means, in long runs.
ChainModel InitialModel(std::span<const uint32_t> histogram);

/// Whether the brighter class is bone. In a box without any, the classes are fat and muscle.
bool HoldsBone(const ChainModel& model);

}  // namespace tomoseg::carving
