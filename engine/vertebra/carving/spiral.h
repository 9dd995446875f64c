#pragma once

// The spiral transform (Section III and Fig. 3), which lays a region out as one chain.

#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "engine/vertebra/carving/batch.h"
#include "engine/vertebra/carving/chains.h"

namespace tomoseg::carving {

/// One chain for each box, end to end in one array.
template <Executor E>
struct Spiral {
  std::vector<ChainExtent> chains;
  /// The voxel of each step, as its index in an Image.
  BufferOf<E, uint32_t> voxels;
};

/// Walks the voxels of a slice from the perimeter inward, and wipes each as it goes. It keeps its
/// left hand on what is wiped or outside, so each lap follows the perimeter that the last one left.
class SpiralWalk {
 public:
  TOMOSEG_HOST_DEVICE SpiralWalk(BitRow* rows, int nx, int ny) : rows_(rows), nx_(nx), ny_(ny) {}

  /// Moves to a voxel not yet visited, of which there must be one. That is one of the 8 neighbours,
  /// except at a dead end, such as the middle of an island.
  TOMOSEG_HOST_DEVICE void Advance() {
    if (!StepToNeighbour()) JumpToPerimeter();
    rows_[y_].Clear(x_);
  }

  TOMOSEG_HOST_DEVICE int x() const { return x_; }
  TOMOSEG_HOST_DEVICE int y() const { return y_; }

 private:
  /// Headings count eighths of a turn to the right, from +x towards +y.
  TOMOSEG_HOST_DEVICE static int Cosine(int heading) {
    const int from_back = (heading & 7) > 4 ? (heading & 7) - 4 : 4 - (heading & 7);
    return (from_back > 2) - (from_back < 2);
  }

  TOMOSEG_HOST_DEVICE bool StepToNeighbour() {
    // From the sharpest turn left round to the sharpest turn right.
    for (int heading = heading_ + 5; heading <= heading_ + 11; ++heading) {
      const int x = x_ + Cosine(heading);
      const int y = y_ + Cosine(heading + 6);
      if (x < 0 || x >= nx_ || y < 0 || y >= ny_ || !rows_[y][x]) continue;
      x_ = x;
      y_ = y;
      heading_ = heading & 7;
      return true;
    }
    return false;
  }

  /// The first voxel left in reading order lies on a perimeter, with the outside on its left.
  TOMOSEG_HOST_DEVICE void JumpToPerimeter() {
    while (!rows_[first_row_].Any()) ++first_row_;
    y_ = first_row_;
    for (x_ = 0; !rows_[y_][x_];) ++x_;
    heading_ = 0;
  }

  BitRow* rows_;
  int nx_, ny_;
  int first_row_ = 0;
  int x_ = -2, y_ = -2, heading_ = 0;  // Beside no voxel, so that the first move is a jump.
};

/// For `slices` slices of each box, the step at which it starts; and then the number of steps.
template <Executor E>
std::vector<int64_t> SliceStarts(const Batch<E>& batch, const Mask<E>& region, int slices) {
  auto per_slice = batch.template PerBox<uint32_t>(slices);
  uint32_t* sizes = per_slice.data();
  const BitRow* rows = region.data();
  batch.ForEachRow([=] TOMOSEG_HOST_DEVICE(const RowSite& at) {
    uint32_t size = 0;
    for (int x = 0; x < at.grid.nx; ++x) size += rows[at.Row()][x];
    E::Atomics::Add(&sizes[at.box * slices + at.z], size);
  });
  std::vector<int64_t> starts = {0};
  for (const uint32_t size : batch.executor().ToHost(std::move(per_slice))) {
    starts.push_back(starts.back() + size);
  }
  return starts;
}

/// Visits each voxel of `region` once, slice after slice, spiralling inward and outward in turn.
template <Executor E>
Spiral<E> SpiralThrough(const Batch<E>& batch, Mask<E> region) {
  E& executor = batch.executor();
  const int slices = batch.Most(&BoxGrid::nz);
  const std::vector<int64_t> host_starts = SliceStarts(batch, region, slices);
  Spiral<E> spiral{{}, executor.template Allocate<uint32_t>(host_starts.back())};
  for (size_t first = 0; first + 1 < host_starts.size(); first += slices) {
    spiral.chains.push_back({host_starts[first], host_starts[first + slices] - host_starts[first]});
  }

  const auto device_starts = executor.Borrow(std::span(host_starts));
  const int64_t* starts = device_starts.data();
  const BoxGrid* grids = batch.device_grids();
  BitRow* rows = region.data();
  uint32_t* voxels = spiral.voxels.data();
  ForEachInGroups(executor, batch.size(), slices, [=] TOMOSEG_HOST_DEVICE(int box, int z) {
    const BoxGrid grid = grids[box];
    if (z >= grid.nz) return;
    const int64_t begin = starts[box * slices + z];
    const int64_t end = starts[box * slices + z + 1];
    SpiralWalk walk(rows + grid.Row(0, z), grid.nx, grid.ny);
    for (int64_t i = 0; i < end - begin; ++i) {
      walk.Advance();
      voxels[z % 2 == 0 ? begin + i : end - 1 - i] = grid.Voxel(walk.x(), walk.y(), z);
    }
  });
  return spiral;
}

}  // namespace tomoseg::carving
