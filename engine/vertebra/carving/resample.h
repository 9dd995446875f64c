#pragma once

// From the scan's grid to the boxes' grids.

#include <cstdint>
#include <span>
#include <vector>

#include "engine/core/volume.h"
#include "engine/vertebra/carving/batch.h"

namespace tomoseg::carving {

/// Whether the continuous index `at` lies in one of the voxels of a grid of `size`.
TOMOSEG_HOST_DEVICE inline bool Covers(const Point& size, Vec3 at) {
  for (int axis = 0; axis < 3; ++axis) {
    if (at[axis] < -0.5 || at[axis] > static_cast<double>(size[axis]) - 0.5) return false;
  }
  return true;
}

/// Interpolates `value(x, y, z)` linearly at a place that a grid of `size` covers.
template <typename Value>
TOMOSEG_HOST_DEVICE float Interpolate(const Point& size, Vec3 at, const Value& value) {
  struct Between {
    int64_t low, high;
    float weight;
  };
  const auto between = [](double place, int64_t count) {
    const double inside = place > 0 ? place : 0;
    const auto low = static_cast<int64_t>(inside);
    return Between{low, low + 1 < count ? low + 1 : low,
                   static_cast<float>(inside - static_cast<double>(low))};
  };
  const Between x = between(at.x, size[0]);
  const Between y = between(at.y, size[1]);
  const Between z = between(at.z, size[2]);
  const auto mix = [](float low, float high, float weight) { return low + (high - low) * weight; };
  const auto in_row = [&](int64_t j, int64_t k) {
    return mix(value(x.low, j, k), value(x.high, j, k), x.weight);
  };
  const auto in_plane = [&](int64_t k) {
    return mix(in_row(y.low, k), in_row(y.high, k), y.weight);
  };
  return mix(in_plane(z.low), in_plane(z.high), z.weight);
}

/// Rounds into the range of an Image. What is not a number counts as air.
TOMOSEG_HOST_DEVICE inline int16_t ToImageHu(float hu) {
  if (hu >= kHighestHu) return kHighestHu;
  if (hu > kLowestHu) return static_cast<int>(hu + (0.5F - kLowestHu)) + kLowestHu;
  return kLowestHu;
}

template <Executor E>
struct BoxImages {
  Image<E> hu;
  /// The voxels that lie in the scan: the paper's initial volume V0. The others hold air.
  Mask<E> scanned;
};

template <Executor E, typename T>
BoxImages<E> ResampleVoxels(const Batch<E>& batch, const VolumeInfo& ct, const T* host_voxels) {
  std::vector<Affine> host_to_scan;
  for (const BoxGrid& grid : batch.grids()) {
    host_to_scan.push_back(ct.geometry.to_patient.Inverse() * grid.to_patient);
  }
  const auto device_to_scan = batch.executor().Borrow(std::span<const Affine>(host_to_scan));
  const auto device_voxels = batch.executor().Borrow(std::span(host_voxels, ct.shape.Count()));
  const Affine* to_scan = device_to_scan.data();
  const T* voxels = device_voxels.data();
  const Shape shape = ct.shape;

  BoxImages<E> images{batch.template PerVoxel<int16_t>(), {}};
  int16_t* hu = images.hu.data();
  images.scanned = batch.MaskOf([=] TOMOSEG_HOST_DEVICE(const RowSite& at) {
    const auto value = [&](int64_t x, int64_t y, int64_t z) {
      return static_cast<float>(voxels[shape.Index({x, y, z, 0})]);
    };
    const Vec3 start = to_scan[at.box](ToVec3({0, at.y, at.z, 0}));
    const Vec3 step = to_scan[at.box].steps[0];
    BitRow scanned;
    for (int x = 0; x < at.grid.nx; ++x) {
      const Vec3 place = start + step * x;
      const bool inside = Covers(shape.size, place);
      if (inside) scanned.Set(x);
      hu[at.Voxel() + x] = inside ? ToImageHu(Interpolate(shape.size, place, value)) : kLowestHu;
    }
    return scanned;
  });
  return images;
}

/// Samples the scan at the voxels of every box.
template <Executor E>
BoxImages<E> Resample(const Batch<E>& batch, const VolumeView& ct) {
  return ct.Visit([&](const auto* voxels) { return ResampleVoxels(batch, ct, voxels); });
}

}  // namespace tomoseg::carving
