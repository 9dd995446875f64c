#pragma once

// Blurring and resizing. Beyond an edge the nearest voxel repeats.

#include <algorithm>
#include <utility>

#include "engine/ops/raster.h"

namespace tomoseg {

/// Five weights `gap` voxels apart, whose variance is `variance` (at most 1) times gap².
struct FiveTaps {
  int gap;
  float far, near, centre;

  FiveTaps(int gap, float variance)
      : gap(gap),
        far(variance * variance / 16),
        near(variance / 2 * (1 - variance / 2)),
        centre(1 - 2 * (far + near)) {}

  template <typename Read>
  TOMOSEG_HOST_DEVICE float operator()(const Read& read) const {
    return centre * read(0) + near * (read(-gap) + read(gap)) +
           far * (read(-2 * gap) + read(2 * gap));
  }
};

template <int Axis, Executor E>
void Convolve(E& executor, RasterView<const float> in, FiveTaps taps, RasterView<float> out) {
  const int last = in.size[Axis] - 1;
  if constexpr (Axis == 0) {
    // The middle of each row apart from its ends, so that it is read without clamping.
    const int margin = 2 * taps.gap;
    const int middle = std::max(0, in.size[0] - 2 * margin);
    executor.ForEachVoxel({{middle, in.size[1], in.size[2], 1}},
                          [=] TOMOSEG_HOST_DEVICE(int x, int y, int z, int64_t) {
                            const int64_t at = in.Index(margin, y, z) + x;
                            out[at] = taps([&](int d) { return in[at + d]; });
                          });
    executor.ForEachVoxel({{in.size[0] - middle, in.size[1], in.size[2], 1}},
                          [=] TOMOSEG_HOST_DEVICE(int i, int y, int z, int64_t) {
                            const int x = i < margin ? i : i + middle;
                            out(x, y, z) =
                                taps([&](int d) { return in(Clamp(x + d, 0, last), y, z); });
                          });
  } else {
    executor.ForEachVoxel(in.shape(), [=] TOMOSEG_HOST_DEVICE(int x, int y, int z, int64_t i) {
      out[i] = taps([&](int d) {
        return Axis == 1 ? in(x, Clamp(y + d, 0, last), z) : in(x, y, Clamp(z + d, 0, last));
      });
    });
  }
}

/// Blurs `raster` in place by a near-Gaussian with exactly the given sigmas, in voxels. Its taps
/// spread out from pass to pass, so the cost grows only with the logarithm of sigma. `spare` has
/// the same size and is overwritten.
template <Executor E>
void Blur(E& executor, Raster<E, float>& raster, const Float3& sigma, Raster<E, float>& spare) {
  for (int axis = 0; axis < 3; ++axis) {
    float left = raster.size()[axis] > 1 ? sigma[axis] * sigma[axis] : 0;
    for (int gap = 1; left > 0.01F; gap *= 2) {
      const auto most = static_cast<float>(gap * gap);
      const auto convolve = axis == 0   ? Convolve<0, E>
                            : axis == 1 ? Convolve<1, E>
                                        : Convolve<2, E>;
      convolve(executor, raster.view(), FiveTaps(gap, std::min(left / most, 1.0F)), spare.view());
      std::swap(raster, spare);
      left -= most;
    }
  }
}

template <Executor E>
void Blur(E& executor, Raster<E, float>& raster, const Float3& sigma) {
  Raster<E, float> spare(executor, raster.size());
  Blur(executor, raster, sigma, spare);
}

inline Int3 ShrunkSize(const Int3& size, const Int3& factor) {
  return {(size[0] - 1) / factor[0] + 1, (size[1] - 1) / factor[1] + 1,
          (size[2] - 1) / factor[2] + 1};
}

/// Where the centre of a voxel lies among those that Shrink makes.
TOMOSEG_HOST_DEVICE inline float ShrunkPosition(int position, int factor) {
  return (static_cast<float>(position) + 0.5F) / static_cast<float>(factor) - 0.5F;
}

/// The mean of each block of `factor` voxels.
template <Executor E, typename T>
Raster<E, float> Shrink(E& executor, RasterView<T> in, const Int3& factor) {
  Raster<E, float> shrunk(executor, ShrunkSize(in.size, factor));
  const RasterView<float> out = shrunk.view();
  const float share = 1.0F / static_cast<float>(factor[0] * factor[1] * factor[2]);
  executor.ForEachVoxel(out.shape(), [=] TOMOSEG_HOST_DEVICE(int x, int y, int z, int64_t i) {
    float sum = 0;
    for (int k = z * factor[2]; k < (z + 1) * factor[2]; ++k) {
      for (int j = y * factor[1]; j < (y + 1) * factor[1]; ++j) {
        const T* row = &in.Clamped(0, j, k);
        for (int h = x * factor[0]; h < (x + 1) * factor[0]; ++h) {
          sum += row[Min(h, in.size[0] - 1)];
        }
      }
    }
    out[i] = sum * share;
  });
  return shrunk;
}

/// Interpolates what Shrink made back onto `size`, and multiplies it by `gain`.
template <Executor E>
Raster<E, float> Enlarge(E& executor, RasterView<const float> in, const Int3& factor,
                         const Int3& size, float gain = 1) {
  Raster<E, float> enlarged(executor, size);
  const RasterView<float> out = enlarged.view();
  executor.ForEachVoxel(out.shape(), [=] TOMOSEG_HOST_DEVICE(int x, int y, int z, int64_t i) {
    out[i] = gain * in.Trilinear(ShrunkPosition(x, factor[0]), ShrunkPosition(y, factor[1]),
                                 ShrunkPosition(z, factor[2]));
  });
  return enlarged;
}

}  // namespace tomoseg
