#pragma once

// Maps the next frame onto a labelled one by optical flow.

#include <algorithm>
#include <array>
#include <bit>
#include <utility>

#include "engine/ops/flow.h"
#include "engine/shape/gaussian.h"

namespace tomoseg::shapes {

inline constexpr int64_t kMostFlowBlocks = int64_t{1} << 21;

/// The flow is smooth, so in a large frame it is found on blocks of this many voxels.
inline Int3 FlowFactor(const Lattice& lattice) {
  for (int length = 1;; ++length) {
    const Int3 factor = lattice.Cube(length);
    if (CountOf(ShrunkSize(lattice.size, factor)) <= kMostFlowBlocks) return factor;
  }
}

/// A place between voxels.
using Place = std::array<Between, 3>;

/// A labelled frame, and how the next frame maps onto it.
struct WitnessView {
  RasterView<const Grey> grey;
  RasterView<const Label> labels;
  Int3 factor;
  /// For each block of `factor` voxels: the motion in blocks, which a 2D frame lacks along z, and
  /// how well the two frames then agree.
  std::array<RasterView<const float>, 3> motion;
  RasterView<const float> agreement;

  /// Where a voxel of the next frame lies in this one.
  TOMOSEG_HOST_DEVICE Place SourceOf(const Int3& at) const {
    const Place block = BlockOf(at);
    const auto along = [&](int axis) {
      const float blocks =
          motion[axis].data == nullptr ? 0 : motion[axis].Trilinear(block[0], block[1], block[2]);
      return Between(at[axis] + factor[axis] * blocks, labels.size[axis]);
    };
    return {along(0), along(1), along(2)};
  }

  TOMOSEG_HOST_DEVICE float AgreementAt(const Int3& at) const {
    const Place block = BlockOf(at);
    return agreement.Trilinear(block[0], block[1], block[2]);
  }

  TOMOSEG_HOST_DEVICE Place BlockOf(const Int3& at) const {
    const auto along = [&](int axis) {
      return Between(ShrunkPosition(at[axis], factor[axis]), agreement.size[axis]);
    };
    return {along(0), along(1), along(2)};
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

/// The reciprocal of the mean squared difference that the flow leaves, within its window.
template <int Axes, Executor E>
Raster<E, float> Agreement(E& executor, RasterView<const float> from, RasterView<const float> to,
                           FlowView<Axes> flow, const FlowOptions& options) {
  Raster<E, float> agreement(executor, from.size);
  const RasterView<float> squares = agreement.view();
  executor.ForEachVoxel(from.shape(), [=] TOMOSEG_HOST_DEVICE(int x, int y, int z, int64_t i) {
    const float difference = from[i] - flow.Follow(to, x, y, z, i);
    squares[i] = difference * difference;
  });
  const Float3& spacing = options.spacing;
  const float sigma = options.window * *std::min_element(spacing.begin(), spacing.begin() + Axes);
  Blur(executor, agreement, {sigma / spacing[0], sigma / spacing[1], sigma / spacing[2]});
  const RasterView<float> means = agreement.view();
  executor.ForEachVoxel(from.shape(), [=] TOMOSEG_HOST_DEVICE(int, int, int, int64_t i) {
    means[i] = 1 / (means[i] + kLeastVariance);
  });
  return agreement;
}

/// Fills in the motion, of at most `reach` of the finest voxels along each axis, and the agreement.
/// `next` has been shrunk by the witness's factor.
template <int Axes, Executor E>
void Register(E& executor, const Lattice& lattice, int reach, RasterView<const float> next,
              Witness<E>& witness) {
  // Each level of the pyramid doubles the reach.
  FlowOptions options{.levels = static_cast<int>(std::bit_width(reach / 3U)),
                      .faint_gradient = kGreyLevels / 100.0F};
  for (int axis = 0; axis < 3; ++axis) {
    options.spacing[axis] = lattice.spacing[axis] * static_cast<float>(witness.factor[axis]);
    // Slices as thick as those of cine MR show motion across them poorly, and are often taken in
    // separate breath-holds. Counted as thicker still, each moves on its own, and mostly in its
    // plane.
    constexpr float kThick = 4;
    if (Axes == 3 && lattice.spacing[axis] >= kThick) options.spacing[axis] *= kThick;
  }
  const Raster<E, float> other = Shrink(executor, witness.grey, witness.factor);
  Flow<E, Axes> flow = EstimateFlow<Axes>(executor, next, other.view(), options);
  // What has just appeared has no like place to come from, and its flow can point anywhere.
  for (int axis = 0; axis < Axes; ++axis) {
    const float most = reach / (lattice.spacing[axis] * witness.factor[axis]);
    const RasterView<float> along = flow[axis].view();
    executor.ForEachVoxel(along.shape(), [=] TOMOSEG_HOST_DEVICE(int, int, int, int64_t i) {
      along[i] = Clamp(along[i], -most, most);
    });
  }
  witness.agreement =
      Agreement(executor, next, other.view(), FlowView<Axes>::template Of<E>(flow), options);
  std::ranges::move(flow, witness.motion.begin());
}

}  // namespace tomoseg::shapes
