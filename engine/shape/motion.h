#pragma once

// Carries labels from other frames to the next one, along the optical flow.

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "engine/ops/flow.h"
#include "engine/shape/level_set.h"

namespace tomoseg::shapes {

inline constexpr int64_t kMostFlowBlocks = int64_t{1} << 22;

/// The flow is smooth, so in a large frame it is found on blocks of this many voxels.
inline Int3 FlowFactor(const Lattice& lattice) {
  for (float length = 1;; ++length) {
    Int3 factor;
    for (int axis = 0; axis < 3; ++axis) {
      const int voxels = static_cast<int>(std::lround(length / lattice.spacing[axis]));
      factor[axis] = Clamp(voxels, 1, lattice.size[axis]);
    }
    const Int3 size = ShrunkSize(lattice.size, factor);
    if (int64_t{size[0]} * size[1] * size[2] <= kMostFlowBlocks) return factor;
  }
}

/// The share that a label has in one voxel, and its grey values times their shares.
struct Votes {
  float weight, grey;

  TOMOSEG_HOST_DEVICE void Add(const Votes& other) {
    weight += other.weight;
    grey += other.grey;
  }
};

/// A labelled frame, and how the next frame maps onto it.
struct WitnessView {
  RasterView<const Grey> grey;
  RasterView<const Label> labels;
  Int3 factor;
  /// For each block of `factor` voxels: the motion in blocks, which along z may be absent, and how
  /// well the two frames then agree.
  std::array<RasterView<const float>, 3> motion;
  RasterView<const float> agreement;

  /// Calls `count(label, votes)` for each voxel around the place that `at` came from.
  template <typename Count>
  TOMOSEG_HOST_DEVICE void Testify(const Int3& at, const Count& count) const {
    const auto block = [&](int axis) {
      return Between(ShrunkPosition(at[axis], factor[axis]), agreement.size[axis]);
    };
    const std::array<Between, 3> in = {block(0), block(1), block(2)};
    const auto source = [&](int axis) {
      const float blocks = motion[axis].data ? motion[axis].Trilinear(in[0], in[1], in[2]) : 0;
      return Between(at[axis] + factor[axis] * blocks, labels.size[axis]);
    };
    const std::array<Between, 3> from = {source(0), source(1), source(2)};
    const float say = agreement.Trilinear(in[0], in[1], in[2]);
    TOMOSEG_UNROLL
    for (int corner = 0; corner < 8; ++corner) {
      Int3 voxel;
      float weight = say;
      TOMOSEG_UNROLL
      for (int axis = 0; axis < 3; ++axis) {
        const bool high = (corner >> axis & 1) != 0;
        voxel[axis] = high ? from[axis].high : from[axis].low;
        weight *= high ? from[axis].share_of_high : 1 - from[axis].share_of_high;
      }
      const int64_t index = labels.Index(voxel[0], voxel[1], voxel[2]);
      count(labels[index], Votes{weight, weight * grey[index]});
    }
  }
};

template <Executor E>
struct Witness {
  RasterView<const Grey> grey;
  RasterView<const Label> labels;
  Int3 factor;
  std::array<Raster<E, float>, 3> motion;
  Raster<E, float> agreement;

  WitnessView view() const {
    return {grey,
            labels,
            factor,
            {motion[0].view(), motion[1].view(), motion[2].view()},
            agreement.view()};
  }
};

/// Fills in the motion and the agreement. `next` is shrunk by the witness's factor.
template <int Axes, Executor E>
void Register(E& executor, const Lattice& lattice, RasterView<const float> next,
              Witness<E>& witness) {
  constexpr int kLevels = 3;
  constexpr int kIterations = 3;
  constexpr float kWindow = 3;
  constexpr float kFaint = 8;
  constexpr float kAgreementWindow = 3;
  FlowOptions options{
      .levels = kLevels, .iterations = kIterations, .window = kWindow, .faint_gradient = kFaint};
  for (int axis = 0; axis < 3; ++axis) {
    options.spacing[axis] = lattice.spacing[axis] * static_cast<float>(witness.factor[axis]);
  }
  const Raster<E, float> shrunk = Shrink(executor, witness.grey, witness.factor);
  const RasterView<const float> other = shrunk.view();
  Flow<E, Axes> flow = EstimateFlow<Axes>(executor, next, other, options);

  const auto moved = FlowView<Axes>::template Of<E>(flow);
  witness.agreement = {executor, next.size};
  const RasterView<float> squares = witness.agreement.view();
  executor.ForEachVoxel(next.shape(), [=] TOMOSEG_HOST_DEVICE(int x, int y, int z, int64_t i) {
    const float difference = next[i] - moved.Follow(other, x, y, z, i);
    squares[i] = difference * difference;
  });
  const float sigma =
      kAgreementWindow * *std::min_element(options.spacing.begin(), options.spacing.begin() + Axes);
  Blur(executor, witness.agreement,
       {sigma / options.spacing[0], sigma / options.spacing[1], sigma / options.spacing[2]});
  const RasterView<float> agreement = witness.agreement.view();
  executor.ForEachVoxel(next.shape(), [=] TOMOSEG_HOST_DEVICE(int, int, int, int64_t i) {
    agreement[i] = 1 / (agreement[i] + kLeastVariance);
  });
  std::ranges::move(flow, witness.motion.begin());
}

/// The labels that the witnesses give the next frame.
template <Executor E>
struct CarriedLabels {
  Raster<E, Label> labels;
  Raster<E, Doubt> doubt;
  Raster<E, Grey> accepted_grey;
};

/// `previous` says which labels a voxel may have. Among those `start` has a say as well, as far as
/// it agrees with the next frame: whole voxels cannot hold a motion of less than half a voxel,
/// which would be lost in every step.
template <Executor E>
CarriedLabels<E> Carry(E& executor, const WitnessView& previous, const WitnessView& start) {
  const Int3 size = previous.labels.size;
  CarriedLabels<E> carried{{executor, size}, {executor, size}, {executor, size}};
  const auto labels = carried.labels.view();
  const auto doubt = carried.doubt.view();
  const auto accepted_grey = carried.accepted_grey.view();
  executor.ForEachVoxel(labels.shape(), [=] TOMOSEG_HOST_DEVICE(int x, int y, int z, int64_t i) {
    ByLabel<Votes> tally;
    tally.used = 0;
    previous.Testify({x, y, z}, [&](Label label, Votes votes) { tally.Add(label, votes); });
    if (tally.used > 1) {
      start.Testify({x, y, z}, [&](Label label, Votes votes) {
        for (int slot = 0; slot < tally.used; ++slot) {
          if (tally.labels[slot] == label) tally.values[slot].Add(votes);
        }
      });
    }
    int winner = 0;
    float all = tally.values[0].weight;
    float second = 0;
    for (int slot = 1; slot < tally.used; ++slot) {
      const float weight = tally.values[slot].weight;
      all += weight;
      second = Max(second, Min(weight, tally.values[winner].weight));
      if (weight > tally.values[winner].weight) winner = slot;
    }
    const Votes& won = tally.values[winner];
    labels[i] = tally.labels[winner];
    // Seven labels with no share can crowd out an eighth that has it all.
    if (won.weight == 0) return;
    doubt[i] = static_cast<Doubt>(kAllDoubt * (1 - (won.weight - second) / all));
    accepted_grey[i] = static_cast<Grey>(won.grey / won.weight);
  });
  return carried;
}

}  // namespace tomoseg::shapes
