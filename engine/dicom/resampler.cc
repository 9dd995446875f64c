#include "engine/dicom/resampler.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <stdexcept>

#include "engine/cpu/executor.h"

namespace tomoseg::dicom {
namespace {

/// A weighted mean of shifted frames that leaves out their padding.
class PlaneMean {
 public:
  PlaneMean(const Shape& grid, const PixelFormat& format)
      : grid_(grid), format_(format), sums_(grid.Stride(2)), weights_(grid.Stride(2)) {}

  /// Adds `frame`, whose first pixel lies at the fractional index `origin`.
  void Add(std::span<const float> frame, Vec3 origin, double weight) {
    for (const double x : {std::floor(origin.x), std::floor(origin.x) + 1}) {
      for (const double y : {std::floor(origin.y), std::floor(origin.y) + 1}) {
        const double share = weight * (1 - std::abs(x - origin.x)) * (1 - std::abs(y - origin.y));
        if (share > 0) AddAt(frame, std::llround(x), std::llround(y), static_cast<float>(share));
      }
    }
  }

  /// NaN where less than half of the weight fell on pixels.
  std::vector<float> Finish() {
    for (size_t i = 0; i < sums_.size(); ++i) {
      const float mean = sums_[i] / weights_[i];
      sums_[i] = weights_[i] >= 0.5F ? mean : std::numeric_limits<float>::quiet_NaN();
    }
    return std::move(sums_);
  }

 private:
  void AddAt(std::span<const float> frame, int64_t left, int64_t top, float weight) {
    const int64_t begin_x = std::max<int64_t>(left, 0);
    const int64_t end_x = std::min(left + format_.columns, grid_[0]);
    for (int64_t y = std::max<int64_t>(top, 0); y < std::min(top + format_.rows, grid_[1]); ++y) {
      const int64_t from = (y - top) * format_.columns - left;
      const int64_t to = y * grid_[0];
      for (int64_t x = begin_x; x < end_x; ++x) {
        const float value = frame[from + x];
        sums_[to + x] += std::isnan(value) ? 0 : weight * value;
        weights_[to + x] += std::isnan(value) ? 0 : weight;
      }
    }
  }

  Shape grid_;
  PixelFormat format_;
  std::vector<float> sums_, weights_;
};

template <typename Voxel>
void Store(std::span<const float> values, float background, std::byte* target) {
  for (size_t i = 0; i < values.size(); ++i) {
    float value = std::isnan(values[i]) ? background : values[i];
    if constexpr (std::is_integral_v<Voxel>) {
      value = std::min(std::max(value + std::copysign(0.5F, value), float{INT16_MIN}),
                       float{INT16_MAX});
    }
    const auto voxel = static_cast<Voxel>(value);
    std::memcpy(target + i * sizeof(Voxel), &voxel, sizeof(Voxel));
  }
}

}  // namespace

void Resampler::Read(VoxelType type, std::span<std::byte> slab) {
  const int64_t plane_bytes = grid_.shape.Stride(2) * BytesPer(type);
  const int64_t first = next_plane_;
  const int64_t end = first + std::ssize(slab) / plane_bytes;
  if (std::ssize(slab) % plane_bytes != 0 || end > grid_.shape[2] * grid_.shape[kTimeAxis]) {
    throw std::invalid_argument("a slab must be whole planes of the volume");
  }
  while (next_plane_ < end) {
    const Blend next = BlendOf(next_plane_);
    while (next.above >= window_.end()) window_.Advance(std::min(next.below, window_.end()));
    int64_t ready = next_plane_;
    while (ready < end && BlendOf(ready).above < window_.end()) ++ready;
    ParallelRanges(ready - next_plane_, [&](int64_t from, int64_t to) {
      for (int64_t plane = next_plane_ + from; plane < next_plane_ + to; ++plane) {
        Render(plane, type, &slab[(plane - first) * plane_bytes]);
      }
    });
    next_plane_ = ready;
  }
}

Resampler::Blend Resampler::BlendOf(int64_t plane) const {
  const int64_t first = plane / grid_.shape[2] * stack_.slices;
  const int64_t last = first + stack_.slices - 1;
  const auto z = static_cast<double>(plane % grid_.shape[2]);
  const auto origins = std::span(grid_.frame_origins).subspan(first, stack_.slices);
  const int64_t above =
      first + (std::ranges::upper_bound(origins, z, {}, &Vec3::z) - origins.begin());
  if (above == first) return {first, first};
  if (above > last) return {last, last};
  const double below_z = grid_.frame_origins[above - 1].z;
  if (below_z == z) return {above - 1, above - 1};
  return {above - 1, above, (z - below_z) / (grid_.frame_origins[above].z - below_z)};
}

std::vector<float> Resampler::Interpolate(const Blend& blend) const {
  PlaneMean mean(grid_.shape, stack_.frames.front().instance->format);
  mean.Add(window_[blend.below], grid_.frame_origins[blend.below], 1 - blend.weight_above);
  mean.Add(window_[blend.above], grid_.frame_origins[blend.above], blend.weight_above);
  return mean.Finish();
}

void Resampler::Render(int64_t plane, VoxelType type, std::byte* target) const {
  const auto store = type == VoxelType::kInt16 ? Store<int16_t> : Store<float>;
  if (grid_.is_resampled) {
    store(Interpolate(BlendOf(plane)), background_, target);
  } else {
    store(window_[plane], background_, target);
  }
}

}  // namespace tomoseg::dicom
