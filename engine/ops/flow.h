#pragma once

// Dense optical flow: iterated Lucas-Kanade in a Gaussian window, from coarse to fine (Le Besnerais
// and Champagnat 2005).

#include <algorithm>
#include <array>

#include "engine/ops/filters.h"

namespace tomoseg {

struct FlowOptions {
  /// The voxels' edges, in any unit.
  Float3 spacing = {1, 1, 1};
  /// Of the pyramid. Each doubles the motion that can be found, which is about 2 voxels with one.
  int levels = 3;
  int iterations = 3;
  /// The sigma of the window that moves as one, in the finest voxels of each level.
  float window = 3;
  /// Gradients much weaker than this, in grey values for each voxel, move nothing.
  float faint_gradient = 1;
};

/// The motion in voxels along x and y within each plane (`Axes` is 2), or along all three axes.
template <Executor E, int Axes>
using Flow = std::array<Raster<E, float>, Axes>;

template <int Axes>
struct FlowView {
  std::array<RasterView<float>, Axes> along;

  template <Executor E>
  static FlowView Of(Flow<E, Axes>& flow) {
    FlowView view;
    for (int axis = 0; axis < Axes; ++axis) view.along[axis] = flow[axis].view();
    return view;
  }

  /// The value of `image` at the place that a voxel moves to.
  TOMOSEG_HOST_DEVICE float Follow(RasterView<const float> image, int x, int y, int z,
                                   int64_t index) const {
    const float to_x = static_cast<float>(x) + along[0][index];
    const float to_y = static_cast<float>(y) + along[1][index];
    if constexpr (Axes == 2) {
      return image.Bilinear(to_x, to_y, z);
    } else {
      return image.Trilinear(to_x, to_y, static_cast<float>(z) + along[2][index]);
    }
  }
};

namespace internal {

/// Each voxel's normal equations: the gradient's products with itself (xx, yx, yy, zx, zy, zz), and
/// then with the motion that it asks for.
template <int Axes>
struct FlowEquations {
  static constexpr int kProducts = Axes * (Axes + 1) / 2;
  std::array<RasterView<float>, kProducts + Axes> terms;

  TOMOSEG_HOST_DEVICE void Set(int64_t i, const Float3& gradient, float asked) const {
    TOMOSEG_UNROLL
    for (int a = 0; a < Axes; ++a) {
      TOMOSEG_UNROLL
      for (int b = 0; b <= a; ++b) terms[a * (a + 1) / 2 + b][i] = gradient[a] * gradient[b];
      terms[kProducts + a][i] = gradient[a] * asked;
    }
  }

  /// By elimination. `hold` ties each axis to the motion that it has.
  TOMOSEG_HOST_DEVICE void Solve(int64_t i, const Float3& hold, const FlowView<Axes>& flow) const {
    const auto right = [&](int a) { return terms[kProducts + a][i] + hold[a] * flow.along[a][i]; };
    const float xx = terms[0][i] + hold[0];
    const float yx = terms[1][i] / xx;
    const float yy = Max(terms[2][i] - yx * terms[1][i], 0.0F) + hold[1];
    const float y_right = right(1) - yx * right(0);
    float x = right(0) / xx;
    float y = y_right / yy;
    if constexpr (Axes == 3) {
      const float zx = terms[3][i] / xx;
      const float zy = (terms[4][i] - yx * terms[3][i]) / yy;
      const float zz = Max(terms[5][i] - zx * zx * xx - zy * zy * yy, 0.0F) + hold[2];
      const float z = (right(2) - zx * right(0) - zy * y_right) / zz;
      y -= zy * z;
      x -= zx * z;
      flow.along[2][i] = z;
    }
    flow.along[0][i] = x - yx * y;
    flow.along[1][i] = y;
  }
};

template <int Axes, Executor E>
void SetFlowEquations(E& executor, RasterView<const float> from, RasterView<const float> to,
                      FlowView<Axes> flow, RasterView<float> mean, FlowEquations<Axes> equations) {
  const Shape shape = from.shape();
  executor.ForEachVoxel(shape, [=] TOMOSEG_HOST_DEVICE(int x, int y, int z, int64_t i) {
    mean[i] = 0.5F * (from[i] + flow.Follow(to, x, y, z, i));
  });
  executor.ForEachVoxel(shape, [=] TOMOSEG_HOST_DEVICE(int x, int y, int z, int64_t i) {
    const Float3 gradient = {0.5F * (mean.Clamped(x + 1, y, z) - mean.Clamped(x - 1, y, z)),
                             0.5F * (mean.Clamped(x, y + 1, z) - mean.Clamped(x, y - 1, z)),
                             0.5F * (mean.Clamped(x, y, z + 1) - mean.Clamped(x, y, z - 1))};
    float asked = 2 * (from[i] - mean[i]);
    TOMOSEG_UNROLL
    for (int axis = 0; axis < Axes; ++axis) asked += gradient[axis] * flow.along[axis][i];
    equations.Set(i, gradient, asked);
  });
}

template <int Axes, Executor E>
void ImproveFlow(E& executor, RasterView<const float> from, RasterView<const float> to,
                 const FlowOptions& options, Flow<E, Axes>& flow) {
  const float finest = *std::min_element(options.spacing.begin(), options.spacing.begin() + Axes);
  Float3 window = {};
  Float3 hold = {};
  for (int axis = 0; axis < Axes; ++axis) {
    const float length = options.spacing[axis] / finest;
    window[axis] = options.window / length;
    hold[axis] = options.faint_gradient * options.faint_gradient * length * length;
  }
  std::array<Raster<E, float>, FlowEquations<Axes>::kProducts + Axes> terms;
  for (auto& term : terms) term = {executor, from.size};
  const auto equations_now = [&] {
    FlowEquations<Axes> equations;
    for (size_t i = 0; i < terms.size(); ++i) equations.terms[i] = terms[i].view();
    return equations;
  };
  Raster<E, float> spare(executor, from.size);
  const auto view = FlowView<Axes>::template Of<E>(flow);
  for (int iteration = 0; iteration < options.iterations; ++iteration) {
    SetFlowEquations(executor, from, to, view, spare.view(), equations_now());
    for (auto& term : terms) Blur(executor, term, window, spare);
    const FlowEquations<Axes> equations = equations_now();
    executor.ForEachVoxel(from.shape(), [=] TOMOSEG_HOST_DEVICE(int, int, int, int64_t i) {
      equations.Solve(i, hold, view);
    });
  }
}

}  // namespace internal

/// The motion that takes each voxel of `from` to the like place in `to`, which has the same size.
template <int Axes, Executor E>
Flow<E, Axes> EstimateFlow(E& executor, RasterView<const float> from, RasterView<const float> to,
                           const FlowOptions& options) {
  // Thick slices are halved only once the other axes have caught up with them.
  constexpr int kLeastSize = 8;
  const float finest = *std::min_element(options.spacing.begin(), options.spacing.begin() + Axes);
  Int3 factor = {1, 1, 1};
  FlowOptions coarser = options;
  for (int axis = 0; axis < Axes; ++axis) {
    if (options.spacing[axis] < 1.5F * finest && from.size[axis] >= 2 * kLeastSize)
      factor[axis] = 2;
    coarser.spacing[axis] *= static_cast<float>(factor[axis]);
  }

  Flow<E, Axes> flow;
  if (--coarser.levels > 0 && factor != Int3{1, 1, 1}) {
    flow = EstimateFlow<Axes>(executor, Shrink(executor, from, factor).view(),
                              Shrink(executor, to, factor).view(), coarser);
    for (int axis = 0; axis < Axes; ++axis) {
      flow[axis] = Enlarge(executor, flow[axis].view(), factor, from.size, factor[axis]);
    }
  } else {
    for (auto& along : flow) along = {executor, from.size};
  }
  internal::ImproveFlow<Axes>(executor, from, to, options, flow);
  return flow;
}

}  // namespace tomoseg
