#pragma once

// The forward and backward recursions of a hidden Markov chain, exact and yet parallel. The chain
// is cut into segments, and three passes follow:
//   1. Transfer: each segment is reduced to a 2x2 matrix, in parallel.
//   2. LinkSegments: the recursions run over those matrices, one thread for each chain.
//   3. DecodeSegment: each segment resumes them from its two ends, in parallel.
// They yield the posterior of each step, and one draw of all the classes from their joint
// posterior, which is SEM's stochastic step.

#include <array>
#include <cstdint>

#include "engine/core/random.h"
#include "engine/vertebra/carving/chain_model.h"
#include "engine/vertebra/carving/chains.h"

namespace tomoseg::carving {

struct Segment {
  /// The weight of the segment's observations, by the class before it and its own last class.
  Matrix transfer;
  /// Alpha at the step before the segment, and beta at its last step.
  Pair forward, backward;
  /// The classes drawn for those two steps.
  int class_before, last_class;
};

TOMOSEG_HOST_DEVICE inline Pair Times(const Pair& a, const Pair& b) {
  return {a[0] * b[0], a[1] * b[1]};
}
TOMOSEG_HOST_DEVICE inline Pair RowTimes(const Pair& row, const Matrix& m) {
  return {row[0] * m[0][0] + row[1] * m[1][0], row[0] * m[0][1] + row[1] * m[1][1]};
}
TOMOSEG_HOST_DEVICE inline Pair TimesColumn(const Matrix& m, const Pair& column) {
  return {m[0][0] * column[0] + m[0][1] * column[1], m[1][0] * column[0] + m[1][1] * column[1]};
}
TOMOSEG_HOST_DEVICE inline Pair Normalised(const Pair& weights) {
  const double scale = 1 / (weights[0] + weights[1]);
  return {weights[0] * scale, weights[1] * scale};
}

/// Draws a class in proportion to `weights`, for the step that `counter` names.
TOMOSEG_HOST_DEVICE inline int Draw(const Pair& weights, uint64_t key, uint64_t counter) {
  return RandomUnit(key, counter) * (weights[0] + weights[1]) < weights[1];
}

/// Alpha one step later, at an observation of `level`.
TOMOSEG_HOST_DEVICE inline Pair StepForward(const ChainTables& tables, const Pair& alpha,
                                            Level level) {
  return Times(RowTimes(alpha, tables.transition), tables.likelihood[level]);
}

/// Beta one step before an observation of `level`.
TOMOSEG_HOST_DEVICE inline Pair StepBackward(const ChainTables& tables, const Pair& beta,
                                             Level level) {
  return TimesColumn(tables.transition, Times(tables.likelihood[level], beta));
}

TOMOSEG_HOST_DEVICE inline Matrix Transfer(const ChainTables& tables, const Level* levels,
                                           int steps) {
  Pair from_soft = {1, 0};
  Pair from_bone = {0, 1};
  for (int t = 0; t < steps; ++t) {
    from_soft = StepForward(tables, from_soft, levels[t]);
    from_bone = StepForward(tables, from_bone, levels[t]);
  }
  return {from_soft, from_bone};
}

/// Fills in the ends of a chain's segments, whose transfers are known. The chain starts from an
/// unobserved step with the stationary prior. Draws are counted by their step, that one being 0.
TOMOSEG_HOST_DEVICE inline void LinkSegments(const ChainTables& tables, Segment* segments,
                                             int64_t count, uint64_t key) {
  Pair beta = {1, 1};
  for (int64_t s = count - 1; s >= 0; --s) {
    segments[s].backward = beta;
    beta = Normalised(TimesColumn(segments[s].transfer, beta));
  }
  Pair alpha = tables.prior;
  int drawn = Draw(Times(alpha, beta), key, 0);
  for (int64_t s = 0; s < count; ++s) {
    Segment& segment = segments[s];
    segment.forward = alpha;
    segment.class_before = drawn;
    alpha = Normalised(RowTimes(alpha, segment.transfer));
    drawn = Draw(Times(segment.transfer[drawn], segment.backward), key, (s + 1) * kSegmentSteps);
    segment.last_class = drawn;
  }
}

/// The MPM estimate: the class of a step is the more probable one.
TOMOSEG_HOST_DEVICE inline bool IsMostProbablyBone(float bone_probability) {
  return bone_probability > 0.5F;
}

/// Updates the `bone_probability` of a linked segment's steps, the first of which is `first_step`
/// of its chain. Returns the counts of the classes drawn for them.
TOMOSEG_HOST_DEVICE inline ChainCounts DecodeSegment(const ChainTables& tables,
                                                     const Segment& segment, const Level* levels,
                                                     int steps, uint64_t key, int64_t first_step,
                                                     float* bone_probability) {
  // Beta given the rest of the chain, and given the class already drawn for the last step.
  std::array<Pair, kSegmentSteps> beta;
  std::array<Pair, kSegmentSteps> pinned_beta;
  beta[steps - 1] = segment.backward;
  pinned_beta[steps - 1] = segment.last_class == 0 ? Pair{1, 0} : Pair{0, 1};
  for (int t = steps - 1; t > 0; --t) {
    beta[t - 1] = StepBackward(tables, beta[t], levels[t]);
    pinned_beta[t - 1] = StepBackward(tables, pinned_beta[t], levels[t]);
  }

  ChainCounts counts;
  Pair alpha = segment.forward;
  int previous = segment.class_before;
  for (int t = 0; t < steps; ++t) {
    const Level level = levels[t];
    alpha = StepForward(tables, alpha, level);
    const auto probability = static_cast<float>(Normalised(Times(alpha, beta[t]))[1]);
    counts.changed += IsMostProbablyBone(probability) != IsMostProbablyBone(bone_probability[t]);
    bone_probability[t] = probability;

    const Pair ahead = Times(tables.likelihood[level], pinned_beta[t]);
    const int drawn = Draw(Times(tables.transition[previous], ahead), key, first_step + t + 1);
    counts.Add(previous, drawn, level);
    previous = drawn;
  }
  return counts;
}

}  // namespace tomoseg::carving
