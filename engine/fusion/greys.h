#pragma once

// The region's grey values on the device: a slab of its voxels, and all of its lattice at several
// scales.

#include <algorithm>
#include <array>
#include <cmath>
#include <span>
#include <utility>

#include "engine/fusion/fusion.h"
#include "engine/ops/filters.h"
#include "engine/ops/grey_scale.h"

namespace tomoseg::fusion {

/// The typical range spans 256 levels of this many steps, with half as much again on each side.
inline constexpr float kStepsPerLevel = 128;
/// The lattice's scales: its blocks as they are, and blurred by 1, 2.2, 4.6 and 9.2 of them.
inline constexpr int kScales = 5;

/// From the image's values to steps.
struct GreySteps {
  double low;
  double scale;

  explicit GreySteps(GreyRange range)
      : low(range.low), scale(256 * kStepsPerLevel / (range.high - range.low)) {}

  TOMOSEG_HOST_DEVICE uint16_t operator()(double value) const {
    return static_cast<uint16_t>(
        Clamp<double>((value - low) * scale + 128 * kStepsPerLevel, 0, UINT16_MAX));
  }
};

/// Some planes of the region.
struct GreySlab {
  RasterView<const uint16_t> planes;
  int first;

  /// Beyond the edge, the nearest voxel.
  TOMOSEG_HOST_DEVICE int operator()(int x, int y, int z) const {
    return planes.Clamped(x, y, z - first);
  }
};

struct GreysView {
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
                 GreySteps steps, RasterView<uint16_t> out) {
  const auto planes = executor.Borrow(
      std::span(image + corner[2] * shape.Stride(2), out.size[2] * shape.Stride(2)));
  const RasterView<const T> in{planes.data() + corner[1] * shape[0] + corner[0], SizeOf(shape)};
  executor.ForEachVoxel(out.shape(), [=] TOMOSEG_HOST_DEVICE(int x, int y, int z, int64_t i) {
    out[i] = steps(static_cast<double>(in(x, y, z)));
  });
}

template <Executor E>
void Copy(E& executor, RasterView<const float> in, RasterView<float> out) {
  executor.ForEachVoxel(in.shape(),
                        [=] TOMOSEG_HOST_DEVICE(int, int, int, int64_t i) { out[i] = in[i]; });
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
  /// `image` must outlive this.
  Greys(E& executor, const VolumeView& image, const Plan& plan, const Progress& progress)
      : image_(image), region_(plan.region), steps_(TypicalRange(image)) {
    const int depth = plan.Size()[2];
    const int edge = plan.block[2];
    const int slab = std::max(PlanesInSlab(image.shape) / edge, 1) * edge;
    scales_[0] = {executor, plan.LatticeSize()};
    for (int z = 0; z < depth; z += slab) {
      const auto voxels = Voxels(executor, z, std::min(z + slab, depth));
      const auto blocks = Shrink(executor, voxels.view(), plan.block);
      internal::Copy(executor, blocks.view(), scales_[0].view().Planes(z / edge, blocks.size()[2]));
      progress.Report(0.7 * z / depth);
    }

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

    for (int scale = 0; scale < kScales; ++scale) view_.scales[scale] = scales_[scale].view();
    view_.roughness = roughness_.view();
    view_.block = plan.block;
  }

  const GreysView& view() const { return view_; }

  /// The region's planes from `begin` up to `end`.
  Raster<E, uint16_t> Voxels(E& executor, int begin, int end) const {
    const Int3 size = SizeOf(region_.shape());
    Raster<E, uint16_t> planes(executor, {size[0], size[1], end - begin});
    image_.Visit([&](const auto* voxels) {
      internal::ScalePlanes(executor, voxels, image_.shape, region_.Absolute({0, 0, begin, 0}),
                            steps_, planes.view());
    });
    return planes;
  }

  /// The 3 x 3 x 3 voxels around one, on the host. Beyond the region's edge the nearest repeats.
  std::array<uint16_t, 27> Around(const Int3& voxel) const {
    std::array<uint16_t, 27> cube{};
    for (int i = 0; i < 27; ++i) {
      Point at = region_.Absolute(
          {voxel[0] + i % 3 - 1, voxel[1] + i / 3 % 3 - 1, voxel[2] + i / 9 - 1, 0});
      for (int axis = 0; axis < 3; ++axis) {
        at[axis] = std::clamp(at[axis], region_.begin[axis], region_.end[axis] - 1);
      }
      cube[i] = steps_(image_.Value(image_.shape.Index(at)));
    }
    return cube;
  }

 private:
  VolumeView image_;
  Region region_;
  GreySteps steps_;
  std::array<Raster<E, float>, kScales> scales_;
  Raster<E, float> roughness_;
  GreysView view_{};
};

}  // namespace tomoseg::fusion
