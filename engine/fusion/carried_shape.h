#pragma once

// Shape as a cue: the outlines of the seeded slices, carried along the optical flow between planes.

#include <array>
#include <vector>

#include "engine/fusion/greys.h"
#include "engine/fusion/outlines.h"
#include "engine/ops/flow.h"

namespace tomoseg::fusion {

/// A place between the pixels of a seeded slice.
struct SlicePlace {
  const Nearby* low_row;
  const Nearby* high_row;
  Between u;
  float share_of_high_row;

  TOMOSEG_HOST_DEVICE const Nearby& Nearest() const {
    return (share_of_high_row < 0.5F ? low_row : high_row)[u.share_of_high < 0.5F ? u.low : u.high];
  }
  TOMOSEG_HOST_DEVICE float Depth(Label label) const {
    return Mix(Mix(low_row[u.low].Depth(label), low_row[u.high].Depth(label), u.share_of_high),
               Mix(high_row[u.low].Depth(label), high_row[u.high].Depth(label), u.share_of_high),
               share_of_high_row);
  }
};

/// A stack on the device. Its positions are in the stack's order of axes.
struct StackView {
  Int3 order;
  /// Of the lattice.
  Int3 block;
  float plane_length;
  const int* positions;
  /// For each plane of the region, how many slices lie before it.
  const int* slices_before;
  RasterView<const Nearby> outlines;
  /// From each plane of the lattice to the nearest seeded one before it, and after it.
  std::array<FlowView<2>, 2> to_slice;

  TOMOSEG_HOST_DEVICE int SliceCount() const { return outlines.size[2]; }

  TOMOSEG_HOST_DEVICE SlicePlace Place(float u, float v, int slice) const {
    const Between row(v, outlines.size[1]);
    return {&outlines(0, row.low, slice), &outlines(0, row.high, slice),
            Between(u, outlines.size[0]), row.share_of_high};
  }

  /// Where the flow takes a voxel in `slice`, which is the next before it (`side` 0) or after it.
  TOMOSEG_HOST_DEVICE std::array<float, 2> Carry(const Int3& at, int slice, int side) const {
    const FlowView<2>& flow = to_slice[side];
    const Int3& size = flow.along[0].size;
    const int other = side == 0 ? slice + 1 : slice - 1;
    const int target = positions[slice] / block[2];
    // Past the next seeded plane, the flow leads to that one.
    const int limit = other < 0               ? 0
                      : other >= SliceCount() ? size[2] - 1
                                              : positions[other] / block[2];
    const Between u(ShrunkPosition(at[0], block[0]), size[0]);
    const Between v(ShrunkPosition(at[1], block[1]), size[1]);
    const Between w(Clamp(ShrunkPosition(at[2], block[2]), static_cast<float>(Min(target, limit)),
                          static_cast<float>(Max(target, limit))),
                    size[2]);
    std::array<float, 2> place;
    TOMOSEG_UNROLL
    for (int axis = 0; axis < 2; ++axis) {
      const auto in_plane = [&](int plane) {
        return plane == target ? 0.0F : flow.along[axis].Bilinear(u, v, plane);
      };
      const float move = w.share_of_high == 0
                             ? in_plane(w.low)
                             : Mix(in_plane(w.low), in_plane(w.high), w.share_of_high);
      place[axis] = static_cast<float>(at[axis]) + move * static_cast<float>(block[axis]);
    }
    return place;
  }
};

namespace internal {

template <Executor E>
Raster<E, float> Transposed(E& executor, RasterView<const float> in, const Int3& order) {
  Raster<E, float> transposed(executor, Reordered(in.size, order));
  const RasterView<float> out = transposed.view();
  const auto stride = Reordered<int64_t>({1, in.Index(0, 1, 0), in.Index(0, 0, 1)}, order);
  executor.ForEachVoxel(out.shape(), [=] TOMOSEG_HOST_DEVICE(int u, int v, int w, int64_t i) {
    out[i] = in[u * stride[0] + v * stride[1] + w * stride[2]];
  });
  return transposed;
}

/// Sets `plane` of `chain` to one step of the flow `forward`, towards the side, and then the chain
/// of the plane that it steps to unless that is seeded.
template <Executor E>
void ExtendChain(E& executor, FlowView<2> forward, int side, int plane, bool arrives,
                 FlowView<2> chain) {
  const int next = side == 0 ? plane - 1 : plane + 1;
  const Int3 size = chain.along[0].size;
  executor.ForEachVoxel({{size[0], size[1], 1, 1}}, [=] TOMOSEG_HOST_DEVICE(int u, int v, int,
                                                                            int64_t) {
    // The flow is smooth, so its inverse is nearly its opposite.
    const float du = side == 0 ? -forward.along[0](u, v, next) : forward.along[0](u, v, plane);
    const float dv = side == 0 ? -forward.along[1](u, v, next) : forward.along[1](u, v, plane);
    const Between to_u(static_cast<float>(u) + du, size[0]);
    const Between to_v(static_cast<float>(v) + dv, size[1]);
    chain.along[0](u, v, plane) = du + (arrives ? 0 : chain.along[0].Bilinear(to_u, to_v, next));
    chain.along[1](u, v, plane) = dv + (arrives ? 0 : chain.along[1].Bilinear(to_u, to_v, next));
  });
}

}  // namespace internal

/// Holds what a StackView points to. `outlines` must outlive it.
template <Executor E>
class CarriedShape {
 public:
  CarriedShape(E& executor, const Plan& plan, const Stack& stack,
               const HostBuffer<Nearby>& outlines, const GreysView& greys)
      : host_slices_before_(SlicesBefore(plan, stack)),
        slices_before_(executor.Borrow(std::span<const int>(host_slices_before_))),
        positions_(executor.Borrow(std::span(stack.positions))),
        outlines_(executor.Borrow(std::span(outlines.data(), outlines.size()))) {
    const Int3 size = Reordered(plan.Size(), stack.Order());
    const Int3 block = Reordered(plan.block, stack.Order());
    view_ = {.order = stack.Order(),
             .block = block,
             .plane_length = plan.voxel_length[stack.axis],
             .positions = positions_.data(),
             .slices_before = slices_before_.data(),
             .outlines = {outlines_.data(),
                          {size[0], size[1], static_cast<int>(stack.positions.size())}}};

    Raster<E, float> planes = internal::Transposed(executor, greys.scales[0], stack.Order());
    Blur(executor, planes, {0.7F, 0.7F, 0});
    const int depth = planes.size()[2];
    Flow<E, 2> forward = EstimateFlow<2>(executor, planes.view().Planes(0, depth - 1),
                                         planes.view().Planes(1, depth - 1),
                                         {.spacing = Reordered(plan.BlockLength(), stack.Order()),
                                          .levels = 2,
                                          .iterations = 2,
                                          .faint_gradient = kStepsPerLevel});
    std::vector<bool> seeded(depth);
    for (const int position : stack.positions) seeded[position / block[2]] = true;
    for (int side = 0; side < 2; ++side) {
      for (auto& along : chains_[side]) along = {executor, planes.size()};
      view_.to_slice[side] = FlowView<2>::Of<E>(chains_[side]);
      const int step = side == 0 ? 1 : -1;
      const int first = (side == 0 ? stack.positions.front() : stack.positions.back()) / block[2];
      for (int plane = first + step; plane >= 0 && plane < depth; plane += step) {
        internal::ExtendChain(executor, FlowView<2>::Of<E>(forward), side, plane,
                              seeded[plane - step], view_.to_slice[side]);
      }
    }
  }

  const StackView& view() const { return view_; }

 private:
  template <typename T>
  using Borrowed = decltype(std::declval<E&>().Borrow(std::span<const T>()));

  static std::vector<int> SlicesBefore(const Plan& plan, const Stack& stack) {
    std::vector<int> counts(plan.Size()[stack.axis]);
    for (int plane = 0; plane < std::ssize(counts); ++plane) {
      counts[plane] = std::ranges::lower_bound(stack.positions, plane) - stack.positions.begin();
    }
    return counts;
  }

  std::vector<int> host_slices_before_;
  Borrowed<int> slices_before_;
  Borrowed<int> positions_;
  Borrowed<Nearby> outlines_;
  std::array<Flow<E, 2>, 2> chains_;
  StackView view_{};
};

}  // namespace tomoseg::fusion
