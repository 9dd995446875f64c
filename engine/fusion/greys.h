#pragma once

// The region's grey values on the device: whole, and on the lattice at several scales.

#include <algorithm>
#include <array>
#include <cmath>
#include <span>
#include <utility>

#include "engine/fusion/plan.h"
#include "engine/ops/filters.h"
#include "engine/ops/grey_scale.h"

namespace tomoseg::fusion {

/// The typical range spans 256 levels of this many steps, with half as much again on each side.
inline constexpr float kStepsPerLevel = 128;
/// The lattice's scales: its blocks as they are, and blurred by 1, 2.2, 4.6 and 9.2 of them.
inline constexpr int kScales = 5;

struct GreysView {
  RasterView<const uint16_t> voxels;
  std::array<RasterView<const float>, kScales> scales;
  /// How much the blocks differ from the second scale around here.
  RasterView<const float> roughness;
  Int3 block;
  /// The distance in blocks over which each scale's slopes are taken.
  std::array<Int3, kScales> reach;

  /// Whether each block is one voxel.
  TOMOSEG_HOST_DEVICE bool IsWhole() const { return block[0] * block[1] * block[2] == 1; }
  TOMOSEG_HOST_DEVICE Int3 BlockOf(const Int3& voxel) const {
    return IsWhole() ? voxel : Int3{voxel[0] / block[0], voxel[1] / block[1], voxel[2] / block[2]};
  }
  /// The blocks whose centres surround a voxel.
  TOMOSEG_HOST_DEVICE std::array<Between, 3> Around(const Int3& voxel) const {
    const auto along = [&](int axis) {
      return Between(ShrunkPosition(voxel[axis], block[axis]), roughness.size[axis]);
    };
    return {along(0), along(1), along(2)};
  }
};

namespace internal {

template <Executor E, typename T>
void ScalePlanes(E& executor, const T* image, const Shape& shape, const Point& corner,
                 GreyRange range, RasterView<uint16_t> out) {
  const auto planes = executor.Borrow(
      std::span(image + corner[2] * shape.Stride(2), out.size[2] * shape.Stride(2)));
  const RasterView<const T> in{planes.data() + corner[1] * shape[0] + corner[0], SizeOf(shape)};
  const double scale = 256 * kStepsPerLevel / (range.high - range.low);
  executor.ForEachVoxel(out.shape(), [=] TOMOSEG_HOST_DEVICE(int x, int y, int z, int64_t i) {
    const double steps =
        (static_cast<double>(in(x, y, z)) - range.low) * scale + 128 * kStepsPerLevel;
    out[i] = static_cast<uint16_t>(Clamp<double>(steps, 0, UINT16_MAX));
  });
}

template <Executor E>
Raster<E, float> Difference(E& executor, RasterView<const float> a, RasterView<const float> b) {
  Raster<E, float> difference(executor, a.size);
  const RasterView<float> out = difference.view();
  executor.ForEachVoxel(a.shape(), [=] TOMOSEG_HOST_DEVICE(int, int, int, int64_t i) {
    out[i] = Max(a[i] - b[i], b[i] - a[i]);
  });
  return difference;
}

}  // namespace internal

template <Executor E>
class Greys {
 public:
  Greys(E& executor, const VolumeView& image, const Plan& plan) : voxels_(executor, plan.Size()) {
    constexpr int64_t kSlabVoxels = int64_t{1} << 26;
    const GreyRange range = TypicalRange(image);
    const int depth = plan.Size()[2];
    const int slab = std::clamp<int64_t>(kSlabVoxels / image.shape.Stride(2), 1, depth);
    for (int z = 0; z < depth; z += slab) {
      image.Visit([&](const auto* voxels) {
        internal::ScalePlanes(executor, voxels, image.shape, plan.region.Absolute({0, 0, z, 0}),
                              range, voxels_.view().Planes(z, std::min(slab, depth - z)));
      });
    }

    scales_[0] = Shrink(executor, voxels_.view(), plan.block);
    Raster<E, float> spare(executor, scales_[0].size());
    for (int scale = 1; scale < kScales; ++scale) {
      const Float3 sigma = plan.InBlocks(static_cast<float>(1 << (scale - 1)));
      scales_[scale] = Clone(executor, std::as_const(scales_[scale - 1]).view());
      Blur(executor, scales_[scale], sigma, spare);
      for (int axis = 0; axis < 3; ++axis) {
        view_.reach[scale][axis] = std::max<int>(1, std::lround(sigma[axis]));
      }
    }
    roughness_ = internal::Difference(executor, scales_[0].view(), scales_[1].view());
    Blur(executor, roughness_, plan.InBlocks(1.4F), spare);

    view_.voxels = voxels_.view();
    for (int scale = 0; scale < kScales; ++scale) view_.scales[scale] = scales_[scale].view();
    view_.roughness = roughness_.view();
    view_.block = plan.block;
  }

  const GreysView& view() const { return view_; }

 private:
  Raster<E, uint16_t> voxels_;
  std::array<Raster<E, float>, kScales> scales_;
  Raster<E, float> roughness_;
  GreysView view_{};
};

}  // namespace tomoseg::fusion
