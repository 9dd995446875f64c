#pragma once

// The paper's model of a region's grey values.

#include <bit>
#include <cstdint>
#include <numbers>

#include "engine/shape/crop.h"

namespace tomoseg::shapes {

/// Within 2e-6, and unlike std::log the same on every device. `value` is a positive normal number.
TOMOSEG_HOST_DEVICE inline float Log(float value) {
  const auto bits = std::bit_cast<uint32_t>(value);
  const auto mantissa = std::bit_cast<float>((bits & 0x7FFFFFU) | 0x3F800000U);
  const float s = (mantissa - 1) / (mantissa + 1);
  const float t = s * s;
  const float series = 1 + t * (1.0F / 3 + t * (1.0F / 5 + t * (1.0F / 7 + t / 9)));
  const auto exponent = static_cast<float>(static_cast<int>(bits >> 23) - 127);
  return exponent * std::numbers::ln2_v<float> + 2 * s * series;
}

/// Sums over grey values. As integers they do not depend on the order of adding.
struct Moments {
  uint64_t count, sum, squares;

  TOMOSEG_HOST_DEVICE static Moments Of(uint64_t grey) { return {1, grey, grey * grey}; }

  TOMOSEG_HOST_DEVICE void Add(const Moments& other) {
    count += other.count;
    sum += other.sum;
    squares += other.squares;
  }
};

/// Sigma is never below one part in 256 of the typical range.
inline constexpr float kLeastVariance = (kGreyLevels / 256.0F) * (kGreyLevels / 256.0F);

struct Gaussian {
  float mean;
  float variance;
  /// 1 / (2 sigma²).
  float rate;
  float log_sigma;

  /// Fits `moments` together with `weight` voxels that follow `prior`, which keeps the fit to a few
  /// voxels sane.
  TOMOSEG_HOST_DEVICE static Gaussian Fit(const Moments& moments, const Gaussian& prior,
                                          double weight) {
    const double count = static_cast<double>(moments.count) + weight;
    const double prior_mean = prior.mean;
    const double mean = (static_cast<double>(moments.sum) + weight * prior_mean) / count;
    const double squares =
        static_cast<double>(moments.squares) + weight * (prior_mean * prior_mean + prior.variance);
    const float variance = Max(static_cast<float>(squares / count - mean * mean), kLeastVariance);
    return {static_cast<float>(mean), variance, 0.5F / variance, 0.5F * Log(variance)};
  }

  /// With no voxels, any grey value is about as likely as any other.
  TOMOSEG_HOST_DEVICE static Gaussian Fit(const Moments& moments) {
    return Fit(moments, {.mean = kGreyLevels, .variance = kGreyLevels * kGreyLevels / 16.0F}, 0.01);
  }

  /// F = -log p, but for a constant.
  TOMOSEG_HOST_DEVICE float Cost(float grey) const {
    return (grey - mean) * (grey - mean) * rate + log_sigma;
  }
  /// The mean cost of grey values that follow `source`.
  TOMOSEG_HOST_DEVICE float MeanCost(const Gaussian& source) const {
    return Cost(source.mean) + source.variance * rate;
  }
};

/// Kullback and Leibler's, summed over both directions.
TOMOSEG_HOST_DEVICE inline float Divergence(const Gaussian& a, const Gaussian& b) {
  return a.MeanCost(b) - b.MeanCost(b) + b.MeanCost(a) - a.MeanCost(a);
}

/// A difference of costs, limited because real tissue has heavier tails than a Gaussian.
TOMOSEG_HOST_DEVICE inline float Limited(float evidence) {
  constexpr float kMostEvidence = 5;
  return Clamp(evidence, -kMostEvidence, kMostEvidence);
}

/// F_b - F_a.
TOMOSEG_HOST_DEVICE inline float Evidence(float grey, const Gaussian& a, const Gaussian& b) {
  return Limited(b.Cost(grey) - a.Cost(grey));
}

}  // namespace tomoseg::shapes
