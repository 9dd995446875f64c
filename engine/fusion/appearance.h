#pragma once

// Appearance as a cue: a small network, trained for each job on its seeds, that tells from the grey
// values around a voxel which of the labels near it it belongs to.

#include <array>
#include <cmath>
#include <span>
#include <vector>

#include "engine/fusion/examples.h"
#include "engine/fusion/greys.h"

namespace tomoseg::fusion {

inline constexpr int kFeatures = 48;
inline constexpr int kUnits = 32;
using Features = std::array<float, kFeatures>;
using Units = std::array<float, kUnits>;

/// The square root of the roughness.
inline constexpr int kRoughnessFeature = 3;
/// The signed slope at a scale from 1 on.
inline int SlopeFeature(int scale, int axis) { return 10 * scale + 2 * axis; }

/// The grey value of a voxel, the sum of its neighbours' within its plane, and across it.
using FineFeatures = std::array<float, 3>;

TOMOSEG_HOST_DEVICE inline FineFeatures FineFeaturesAt(const GreySlab& grey, const Int3& at) {
  const auto [x, y, z] = at;
  return {static_cast<float>(grey(x, y, z)),
          static_cast<float>(grey(x - 1, y, z) + grey(x + 1, y, z) + grey(x, y - 1, z) +
                             grey(x, y + 1, z)),
          static_cast<float>(grey(x, y, z - 1) + grey(x, y, z + 1))};
}

/// The fine features, the roughness, the block and the position; then for each blurred scale its
/// value, its detail, its slopes and bends, and two measures that ignore direction.
TOMOSEG_HOST_DEVICE inline Features FeaturesAt(const GreysView& greys, const Int3& at,
                                               const FineFeatures& fine) {
  Features features;
  int next = 0;
  for (const float feature : fine) features[next++] = feature;
  const Int3& size = greys.roughness.size;
  const Int3 block = greys.BlockOf(at);
  const int64_t index = greys.roughness.Index(block[0], block[1], block[2]);
  const std::array<Between, 3> around = greys.Around(at);
  const auto value = [&](RasterView<const float> raster) {
    return greys.IsWhole() ? raster[index] : raster.Trilinear(around[0], around[1], around[2]);
  };
  features[next++] = std::sqrt(greys.roughness[index]);
  features[next++] = value(greys.scales[0]);
  for (int axis = 0; axis < 3; ++axis) features[next++] = static_cast<float>(at[axis]);
  const std::array<int64_t, 3> stride = {1, size[0], int64_t{size[0]} * size[1]};
  float finer = features[4];
  TOMOSEG_UNROLL
  for (int scale = 1; scale < kScales; ++scale) {
    const float* centre = &greys.scales[scale][index];
    const float here = value(greys.scales[scale]);
    features[next++] = here;
    features[next++] = finer - here;
    finer = here;
    float steepness = 0;
    float bend_uphill = 0;
    TOMOSEG_UNROLL
    for (int axis = 0; axis < 3; ++axis) {
      const int reach = greys.reach[scale][axis];
      const float before = centre[-Min(reach, block[axis]) * stride[axis]];
      const float after = centre[Min(reach, size[axis] - 1 - block[axis]) * stride[axis]];
      const float slope = after - before;
      const float bend = before + after - 2 * *centre;
      steepness += slope * slope;
      bend_uphill += slope * slope * bend;
      features[next++] = slope;
      features[next++] = bend;
    }
    features[next++] = std::sqrt(std::sqrt(steepness));
    features[next++] = bend_uphill / (steepness + 1);
  }
  return features;
}

template <size_t Inputs>
struct Layer {
  alignas(32) std::array<Units, Inputs> weights;
  Units bias;

  TOMOSEG_HOST_DEVICE Units operator()(const std::array<float, Inputs>& in) const {
    // GCC keeps the sums in registers only if they are not the result, and take two inputs a round.
    static_assert(Inputs % 2 == 0);
    Units sums = bias;
    for (size_t i = 0; i < Inputs; i += 2) {
      for (int unit = 0; unit < kUnits; ++unit) {
        sums[unit] = sums[unit] + in[i] * weights[i][unit] + in[i + 1] * weights[i + 1][unit];
      }
    }
    Units out;
    for (int unit = 0; unit < kUnits; ++unit) out[unit] = Max(sums[unit], 0.0F);
    return out;
  }
};

/// The part of the network that all labels share.
struct Trunk {
  Features mean;
  Features scale;
  Layer<kFeatures> first;
  Layer<kUnits> second;

  TOMOSEG_HOST_DEVICE Features Standardised(const Features& features) const {
    Features out;
    for (int i = 0; i < kFeatures; ++i)
      out[i] = Clamp((features[i] - mean[i]) * scale[i], -4.0F, 4.0F);
    return out;
  }
  TOMOSEG_HOST_DEVICE Units operator()(const Features& features) const {
    return second(first(Standardised(features)));
  }
};

/// One label's part.
struct Head {
  Units weights;
  float bias;

  /// The label's log-odds, up to a term that all labels share.
  TOMOSEG_HOST_DEVICE float operator()(const Units& units) const {
    std::array<float, 8> sums = {bias};
    for (int unit = 0; unit < kUnits; unit += 8) {
      for (int i = 0; i < 8; ++i) sums[i] += units[unit + i] * weights[unit + i];
    }
    return ((sums[0] + sums[4]) + (sums[1] + sums[5])) +
           ((sums[2] + sums[6]) + (sums[3] + sums[7]));
  }
};

struct Appearance {
  Trunk trunk;
  /// By label.
  std::vector<Head> heads;
};

/// The median roughness, and at least half a level.
float UsualRoughness(std::span<const Features> features);

/// Trains on the examples that are not in the fold `hidden`, which may be kFolds for none.
Appearance LearnAppearance(const Plan& plan, std::span<const Example> examples,
                           std::span<const Features> features, int hidden);

}  // namespace tomoseg::fusion
