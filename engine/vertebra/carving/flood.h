#pragma once

// Flood fills on the masks of a batch. Paths pass through the faces of voxels.

#include <cstdint>
#include <utility>

#include "engine/vertebra/carving/batch.h"

namespace tomoseg::carving {

/// The runs of `open` that hold a bit of `seeds`.
TOMOSEG_HOST_DEVICE inline BitRow RunsThrough(const BitRow& seeds, const BitRow& open) {
  BitRow runs;
  for (BitRow front = seeds & open; front.Any(); front = (runs.Grown() & open) - runs) {
    runs = runs | front;
  }
  return runs;
}

/// Floods the voxels in `dry` from those in `wet`, along `count` rows that lie `stride` apart.
/// Returns whether any voxel changed sides.
TOMOSEG_HOST_DEVICE inline bool FloodRows(BitRow* wet, BitRow* dry, int64_t stride, int count) {
  bool changed = false;
  for (int i = 1; i < count; ++i) {
    const int64_t row = i * stride;
    const BitRow flooded = RunsThrough(wet[row - stride], dry[row]);
    wet[row] = wet[row] | flooded;
    dry[row] = dry[row] - flooded;
    changed |= flooded.Any();
  }
  return changed;
}

/// Floods each plane of fixed z, or else of fixed y, there and back; counts those that `changed`.
template <Executor E>
void FloodPlanes(const Batch<E>& batch, bool fixed_z, BitRow* wet, BitRow* dry, uint32_t* changed) {
  const BoxGrid* grids = batch.device_grids();
  const int most_planes = batch.Most(fixed_z ? &BoxGrid::nz : &BoxGrid::ny);
  ForEachInGroups(batch.executor(), batch.size(), most_planes,
                  [=] TOMOSEG_HOST_DEVICE(int box, int plane) {
                    const BoxGrid& grid = grids[box];
                    if (plane >= (fixed_z ? grid.nz : grid.ny)) return;
                    const int count = fixed_z ? grid.ny : grid.nz;
                    const int64_t stride = fixed_z ? 1 : grid.ny;
                    const int64_t first = fixed_z ? grid.Row(0, plane) : grid.Row(plane, 0);
                    const int64_t last = first + (count - 1) * stride;
                    const bool there = FloodRows(wet + first, dry + first, stride, count);
                    const bool back = FloodRows(wet + last, dry + last, -stride, count);
                    if (there || back) E::Atomics::Add(changed, 1U);
                  });
}

/// The part of `region` that no path within it links to `seeds`.
template <Executor E>
Mask<E> Unreached(const Batch<E>& batch, const Mask<E>& region, Mask<E> seeds) {
  const BitRow* open = region.data();
  BitRow* wet = seeds.data();
  Mask<E> dry = batch.MaskOf([=] TOMOSEG_HOST_DEVICE(const RowSite& at) {
    wet[at.Row()] = RunsThrough(wet[at.Row()], open[at.Row()]);
    return open[at.Row()] - wet[at.Row()];
  });
  auto changes = batch.executor().template Allocate<uint32_t>(1);
  RepeatUntilStable(batch.executor(), changes.data(), [&] {
    FloodPlanes(batch, /*fixed_z=*/true, wet, dry.data(), changes.data());
    FloodPlanes(batch, /*fixed_z=*/false, wet, dry.data(), changes.data());
  });
  return dry;
}

/// The background that no path links to the outside of the box.
template <Executor E>
Mask<E> Holes(const Batch<E>& batch, const Mask<E>& mask) {
  const BitRow* solid = mask.data();
  const Mask<E> background = batch.MaskOf([=] TOMOSEG_HOST_DEVICE(const RowSite& at) {
    return BitRow::First(at.grid.nx) - solid[at.Row()];
  });
  Mask<E> faces = batch.MaskOf([] TOMOSEG_HOST_DEVICE(const RowSite& at) {
    const BitRow whole = BitRow::First(at.grid.nx);
    const bool inner = at.grid.HasRow(at.y - 1, at.z - 1) && at.grid.HasRow(at.y + 1, at.z + 1);
    return inner ? whole - whole.Shrunk() : whole;
  });
  return Unreached(batch, background, std::move(faces));
}

}  // namespace tomoseg::carving
