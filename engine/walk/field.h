#pragma once

// From the image and the seeds to what the walks read.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numbers>
#include <span>

#include "engine/core/executor.h"
#include "engine/core/volume.h"
#include "engine/ops/grey_scale.h"
#include "engine/seeds/seed.h"
#include "engine/walk/batch.h"
#include "engine/walk/bricks.h"
#include "engine/walk/options.h"
#include "engine/walk/slab.h"

namespace tomoseg {

template <Executor E, typename T>
void ScalePiece(E& executor, std::span<const T> piece, GreyRange range, uint16_t* grey) {
  const auto borrowed = executor.Borrow(piece);
  const T* voxels = borrowed.data();
  const double scale = kGreyLevels / (range.high - range.low);
  executor.ForEach(piece.size(), [=] TOMOSEG_HOST_DEVICE(int64_t i) {
    const double level = (static_cast<double>(voxels[i]) - range.low) * scale + (kGreyMargin + 0.5);
    grey[i] = static_cast<uint16_t>(level > 0 ? (level < kMaxGrey ? level : kMaxGrey) : 0);
  });
}

/// The image in grey levels, and 0 outside `slab`; one channel after the other, each on a scale of
/// its own.
template <Executor E>
BufferOf<E, uint16_t> ScaleGrey(E& executor, const VolumeView& image, const WalkOptions& options,
                                const WalkSlab& slab) {
  constexpr int64_t kPieceVoxels = int64_t{1} << 26;
  auto buffer = executor.template Allocate<uint16_t>(options.channels() * image.shape.Count());
  for (int number = 0; number < options.channels(); ++number) {
    const VolumeView channel = {image,
                                number == 0 ? image.data : options.more_channels[number - 1]};
    const GreyRange range = TypicalRange(channel);
    uint16_t* grey = buffer.data() + number * image.shape.Count();
    for (int64_t first = slab.first; first < slab.end; first += kPieceVoxels) {
      channel.Visit([&](const auto* voxels) {
        ScalePiece(executor, std::span(voxels + first, std::min(kPieceVoxels, slab.end - first)),
                   range, grey + first);
      });
    }
  }
  return buffer;
}

/// Fills one channel's cells for the axes from `First` to `Last`, within `slab`.
template <int First, int Last, Executor E>
void FillCells(E& executor, const Shape& shape, const uint16_t* grey, const WalkSlab& slab,
               Cell* cells) {
  const Bricks bricks(shape);
  const int64_t first = bricks.Position(shape.At(slab.first));
  const int64_t last = bricks.Position(shape.At(slab.end - 1));
  executor.ForEach(last + 1 - first, [=] TOMOSEG_HOST_DEVICE(int64_t i) {
    const int64_t position = first + i;
    const Point at = bricks.At(position);
    if (!shape.Contains(at)) return;
    const int64_t index = shape.Index(at);
    if (!slab.Contains(index)) return;
    const bool is_open = !slab.IsTrap(index);
    uint32_t before = 0;
    uint32_t after = 0;
    TOMOSEG_UNROLL
    for (int axis = First; axis <= Last; ++axis) {
      const int64_t stride = shape.Stride(axis);
      const int shift = kFieldBits * (axis - First);
      before |= (is_open && at[axis] > 0 ? grey[index - stride] : kOutside) << shift;
      after |= (is_open && at[axis] + 1 < shape[axis] ? grey[index + stride] : kOutside) << shift;
    }
    cells[position] = Cell{after} << 32 | before;
  });
}

template <int First, int Last, Executor E>
BufferOf<E, Cell> MakeCells(E& executor, const Shape& shape, const uint16_t* grey, int channels,
                            const WalkSlab& slab) {
  const int64_t count = Bricks(shape).Count();
  auto cells = executor.template Allocate<Cell>(channels * count);
  for (int channel = 0; channel < channels; ++channel) {
    FillCells<First, Last>(executor, shape, grey + channel * shape.Count(), slab,
                           cells.data() + channel * count);
  }
  return cells;
}

/// The paper's sigma² at a seed: the mean squared difference from it over the adjoining seeds of
/// its label, and at least one grey level. A scribble may be a thin line, so there the unlabelled
/// neighbours count too. `seed_map` holds each seed's label + 1, and 0 elsewhere.
TOMOSEG_HOST_DEVICE inline double LocalVariance(const Shape& shape, const uint16_t* grey,
                                                const uint32_t* seed_map, Seed seed,
                                                bool scribbles) {
  const Point at = shape.At(seed.index);
  int sum = 0;
  int count = 0;
  for (int dz = -1; dz <= 1; ++dz) {
    for (int dy = -1; dy <= 1; ++dy) {
      for (int dx = -1; dx <= 1; ++dx) {
        const Point there = {at[0] + dx, at[1] + dy, at[2] + dz, at[3]};
        if (!shape.Contains(there)) continue;
        const int64_t index = shape.Index(there);
        if (seed_map[index] != 0 ? seed_map[index] != seed.label + 1U : !scribbles) continue;
        const int difference = grey[index] - grey[seed.index];
        sum += difference * difference;
        ++count;
      }
    }
  }
  return sum > count ? static_cast<double>(sum) / count : 1;
}

template <Executor E>
BufferOf<E, WalkStart> MakeStarts(E& executor, const Shape& shape, const uint16_t* grey,
                                  std::span<const Seed> host_seeds, const WalkOptions& options) {
  const bool scribbles = options.seed_kind == SeedKind::kScribbles;
  const int channels = options.channels();
  const auto borrowed = executor.Borrow(host_seeds);
  const Seed* seeds = borrowed.data();
  const int64_t count = std::ssize(host_seeds);
  auto map_buffer = executor.template Allocate<uint32_t>(shape.Count());
  uint32_t* seed_map = map_buffer.data();
  executor.ForEach(count, [=] TOMOSEG_HOST_DEVICE(int64_t i) {
    seed_map[seeds[i].index] = seeds[i].label + 1U;
  });

  auto buffer = executor.template Allocate<WalkStart>(count * channels);
  WalkStart* starts = buffer.data();
  const Bricks bricks(shape);
  constexpr double kRateAtOneLevel = std::numbers::log2e / 2 * (1 << kExponentBits);
  executor.ForEach(count, [=] TOMOSEG_HOST_DEVICE(int64_t i) {
    const Seed seed = seeds[i];
    for (int channel = 0; channel < channels; ++channel) {
      const uint16_t* own = grey + channel * shape.Count();
      const double variance = LocalVariance(shape, own, seed_map, seed, scribbles);
      starts[i * channels + channel] = {bricks.Position(shape.At(seed.index)), own[seed.index],
                                        static_cast<uint32_t>(kRateAtOneLevel / variance)};
    }
  });
  return buffer;
}

/// The image, as the walks read it on their device.
template <Executor E>
struct WalkField {
  BufferOf<E, Cell> cells;
  BufferOf<E, Cell> time_cells;

  WalkField(E& executor, const Shape& shape, const uint16_t* grey, int channels,
            const WalkSlab& slab)
      : cells(MakeCells<0, 2>(executor, shape, grey, channels, slab)) {
    if (shape.Rank() == kMaxAxes) {
      time_cells = MakeCells<kTimeAxis, kTimeAxis>(executor, shape, grey, channels, slab);
    }
  }

  /// A batch with no walks chosen yet.
  WalkBatch Batch(const VolumeInfo& image, const WalkOptions& options, const WalkStart* starts,
                  HitCounter counter) const {
    const Bricks bricks(image.shape);
    WalkBatch batch{.cells = cells.data(),
                    .time_cells = time_cells.data(),
                    .channels = options.channels(),
                    .channel_cells = bricks.Count(),
                    .starts = starts,
                    .walks_per_seed = options.walks,
                    .hits_per_walk = options.steps / options.record_every,
                    .steps_per_hit = options.record_every,
                    .counter = counter};
    const auto weights = AxisWeights(image);
    for (int axis = 0; axis < kMaxAxes; ++axis) {
      batch.stride[axis] = bricks.Stride(axis);
      batch.leap[axis] = bricks.Leap(axis);
      batch.axis_cost[axis] = std::lround(-std::log2(weights[axis]) * (1 << kExponentBits));
    }
    return batch;
  }
};

}  // namespace tomoseg
