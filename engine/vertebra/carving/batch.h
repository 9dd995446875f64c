#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <span>
#include <utility>
#include <vector>

#include "engine/core/executor.h"
#include "engine/vertebra/carving/bit_row.h"
#include "engine/vertebra/carving/box_grid.h"

namespace tomoseg::carving {

/// A binary volume for each box of a batch. Bits past the end of a row are clear.
template <typename E>
using Mask = BufferOf<E, BitRow>;

/// Hounsfield units for each voxel of a batch, from kLowestHu to kHighestHu.
template <typename E>
using Image = BufferOf<E, int16_t>;
inline constexpr int kLowestHu = -1024;
inline constexpr int kHighestHu = 3071;

/// A row of a box, which is the unit of work in most launches.
struct RowSite {
  const BoxGrid& grid;
  int box, y, z;

  /// The row's index in a Mask, and that of its first voxel in an Image.
  TOMOSEG_HOST_DEVICE int64_t Row() const { return grid.Row(y, z); }
  TOMOSEG_HOST_DEVICE int64_t Voxel() const { return grid.Voxel(0, y, z); }
};

/// Calls `body(group, i)` for each of `groups` groups and each i below `size`, in one launch.
template <Executor E, typename Body>
void ForEachInGroups(E& executor, int groups, int64_t size, const Body& body) {
  executor.ForEach(groups * size, [=] TOMOSEG_HOST_DEVICE(int64_t i) {
    body(static_cast<int>(i / size), static_cast<int>(i % size));
  });
}

/// The boxes that are segmented together: each launch covers them all, so that a GPU is kept busy.
/// No box's result depends on the others.
template <Executor E>
class Batch {
 public:
  /// `grids` come from GridsOf, and are at least one.
  Batch(E& executor, std::vector<BoxGrid> grids)
      : executor_(executor),
        grids_(std::move(grids)),
        device_grids_(executor.Borrow(std::span<const BoxGrid>(grids_))) {}
  Batch(const Batch&) = delete;

  E& executor() const { return executor_; }
  int size() const { return static_cast<int>(grids_.size()); }
  const std::vector<BoxGrid>& grids() const { return grids_; }
  const BoxGrid* device_grids() const { return device_grids_.data(); }

  /// The largest `measure(grid)` among the boxes.
  template <typename Measure>
  int Most(const Measure& measure) const {
    return std::invoke(measure, std::ranges::max(grids_, {}, measure));
  }

  template <typename T>
  BufferOf<E, T> PerRow() const {
    return executor_.template Allocate<T>(grids_.back().first_row + grids_.back().Rows());
  }
  template <typename T>
  BufferOf<E, T> PerVoxel() const {
    return executor_.template Allocate<T>(grids_.back().first_voxel + grids_.back().Voxels());
  }
  template <typename T>
  BufferOf<E, T> PerBox(int64_t count = 1) const {
    return executor_.template Allocate<T>(size() * count);
  }

  /// Calls `body(RowSite)` for each row of each box.
  template <typename Body>
  void ForEachRow(const Body& body) const {
    const BoxGrid* grids = device_grids();
    ForEachInGroups(executor_, size(), Most(&BoxGrid::Rows),
                    [=] TOMOSEG_HOST_DEVICE(int box, int row) {
                      const BoxGrid grid = grids[box];
                      if (row < grid.Rows()) body(RowSite{grid, box, row % grid.ny, row / grid.ny});
                    });
  }

  /// A mask whose rows are `rule(RowSite)`.
  template <typename Rule>
  Mask<E> MaskOf(const Rule& rule) const {
    Mask<E> mask = PerRow<BitRow>();
    BitRow* rows = mask.data();
    ForEachRow([=] TOMOSEG_HOST_DEVICE(const RowSite& at) { rows[at.Row()] = rule(at); });
    return mask;
  }

 private:
  E& executor_;
  std::vector<BoxGrid> grids_;
  decltype(std::declval<E&>().Borrow(std::span<const BoxGrid>())) device_grids_;
};

/// Calls `round` until it adds nothing to `changes`, a counter on the device that starts at zero.
template <Executor E, typename Round>
void RepeatUntilStable(E& executor, const uint32_t* changes, const Round& round) {
  for (uint32_t seen = 0;;) {
    round();
    const uint32_t now = executor.Read(changes);
    if (std::exchange(seen, now) == now) return;
  }
}

}  // namespace tomoseg::carving
