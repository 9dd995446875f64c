#pragma once

// The data that walks run on. It is plain, so that any device can take it.

#include <array>
#include <cstdint>

#include "engine/core/shape.h"

namespace tomoseg {

/// Grey values are scaled so that the image's typical range spans 255 levels, with half as much
/// again on each side for what lies beyond it.
inline constexpr uint32_t kMaxGrey = 511;
inline constexpr int kGreyLevels = 255;
inline constexpr int kGreyMargin = 128;

/// A neighbour outside the image: further from any grey value than two of those can be apart.
inline constexpr int kFieldBits = 10;
inline constexpr uint32_t kOutside = (1U << kFieldBits) - 1;

/// A cell holds all that a step needs in one read: the grey values of a voxel's neighbours. Its low
/// word has a field for those before the voxel along x, y and z, its high word for those after. A
/// 4D image has a second cell for each voxel, with time in the place of x.
using Cell = uint64_t;

/// Weights are powers of two whose exponents have this many bits after the point.
inline constexpr int kExponentBits = 23;
/// A weight below 2 to the minus this (9.4 sigma away) is zero, and so none underflows.
inline constexpr uint32_t kMaxExponent = 64;

inline constexpr int kMaxWalkChannels = 8;

/// A seed in one channel, as its walks need it.
struct WalkStart {
  uint32_t position;
  uint32_t grey;
  /// log2(e) / (2 sigma²) as an exponent: what a squared difference of one grey level costs.
  uint32_t rate;

  bool operator==(const WalkStart&) const = default;
};

/// Where one label's hits are counted. Runs of voxels are listed when they are first hit, so that
/// settling a label costs what its walks covered and not what the image holds.
struct HitCounter {
  static constexpr int kRunVoxels = 256;

  uint32_t* hits;
  /// For each run, whether it is in `listed_runs`.
  uint32_t* is_listed;
  uint32_t* listed_runs;
  uint32_t* listed_count;

  static int64_t RunsFor(int64_t positions) { return positions / kRunVoxels + 1; }
  /// The position of the `i`th voxel of some runs.
  TOMOSEG_HOST_DEVICE static uint32_t PositionIn(const uint32_t* runs, int64_t i) {
    return runs[i / kRunVoxels] * kRunVoxels + static_cast<uint32_t>(i % kRunVoxels);
  }
  TOMOSEG_HOST_DEVICE uint32_t* HitsOf(uint32_t run) const {
    return hits + int64_t{run} * kRunVoxels;
  }

  template <typename Atomics>
  TOMOSEG_HOST_DEVICE void Record(uint32_t position) const {
    Atomics::Add(&hits[position], 1U);
    List<Atomics>(position / kRunVoxels);
  }

  template <typename Atomics>
  TOMOSEG_HOST_DEVICE void List(uint32_t run) const {
    if (Atomics::Peek(&is_listed[run]) == 0 && Atomics::Exchange(&is_listed[run], 1U) == 0) {
      listed_runs[Atomics::Add(listed_count, 1U)] = run;
    }
  }
};

/// Some walks of one label. Walk w starts from `starts[w / walks_per_seed * channels]`, and the
/// starts in its other channels follow that.
struct WalkBatch {
  const Cell* cells;
  /// Null unless the image is 4D.
  const Cell* time_cells;
  /// Each channel has cells of its own, this far after those of the one before.
  int channels;
  int64_t channel_cells;
  /// See Bricks, in whose order the cells and the hits are.
  std::array<uint32_t, kMaxAxes> stride;
  std::array<uint32_t, kMaxAxes> leap;
  /// -log2 of each axis's weight, as an exponent.
  std::array<uint32_t, kMaxAxes> axis_cost;

  const WalkStart* starts;
  int64_t first_walk;
  int64_t end_walk;
  int walks_per_seed;
  int hits_per_walk;
  int steps_per_hit;
  HitCounter counter;
};

}  // namespace tomoseg
