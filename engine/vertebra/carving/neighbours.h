#pragma once

// Which clusters of a layer touch, as Eq. 5 needs to know.

#include <array>
#include <cstdint>

#include "engine/vertebra/carving/batch.h"
#include "engine/vertebra/carving/slic.h"

namespace tomoseg::carving {

/// Each cluster has a slot for every cell whose cluster it could touch. Clusters reach one cell
/// beyond their own, so those lie up to three cells away, and differ in their indices modulo 7.
inline constexpr int kNeighbourSlots = 7 * 7 * 7;

/// The slot that each cluster takes among those of its neighbours.
template <Executor E>
BufferOf<E, uint16_t> SlotsOfClusters(const Batch<E>& batch, int per_box, int layer) {
  auto slots = batch.template PerBox<uint16_t>(per_box);
  uint16_t* slot_of = slots.data();
  const BoxGrid* grids = batch.device_grids();
  ForEachInGroups(batch.executor(), batch.size(), per_box, [=] TOMOSEG_HOST_DEVICE(int box, int k) {
    const Cells cells(grids[box], layer);
    const int row = k / cells.nx;
    slot_of[box * per_box + k] =
        k % cells.nx % 7 + 7 * (row % cells.ny % 7 + 7 * (row / cells.ny % 7));
  });
  return slots;
}

/// Calls `meet(here[x], next[x])` where the two differ, for the x below `count` that are in `both`.
template <typename Meet>
TOMOSEG_HOST_DEVICE void ForEachContact(const BitRow both, int count, const uint16_t* here,
                                        const uint16_t* next, const Meet& meet) {
  if (!both.Any()) return;
  // Listed first and without a branch, since noisy borders would defeat its prediction.
  std::array<uint8_t, BitRow::kBits> contacts;
  int found = 0;
  for (int x = 0; x < count; ++x) {
    contacts[found] = x;
    found += both[x] & (here[x] != next[x]);
  }
  for (int i = 0; i < found; ++i) meet(here[contacts[i]], next[contacts[i]]);
}

/// For each cluster, slots that hold 1 + the index of a cluster with which it shares a voxel face,
/// or else 0.
template <Executor E>
BufferOf<E, uint32_t> FindNeighbours(const Batch<E>& batch, const Mask<E>& members,
                                     const Clustering<E>& clustering, int layer) {
  const int64_t per_box = clustering.per_box;
  const auto own_slots = SlotsOfClusters(batch, clustering.per_box, layer);
  auto neighbours = batch.template PerBox<uint32_t>(per_box * kNeighbourSlots);
  const uint16_t* slot_of = own_slots.data();
  uint32_t* slots = neighbours.data();
  const BitRow* rows = members.data();
  const uint16_t* cluster_of = clustering.cluster_of.data();
  batch.ForEachRow([=] TOMOSEG_HOST_DEVICE(const RowSite& at) {
    const int64_t first = at.box * per_box;
    const auto slot = [=](int owner, int neighbour) {
      return slots + (first + owner) * kNeighbourSlots + slot_of[first + neighbour];
    };
    const auto link = [=](int a, int b) {
      if (E::Atomics::Peek(slot(a, b)) != 0) return;
      E::Atomics::Exchange(slot(a, b), b + 1U);
      E::Atomics::Exchange(slot(b, a), a + 1U);
    };
    for (int axis = 0; axis < 3; ++axis) {
      const int dx = axis == 0;
      const int y = at.y + (axis == 1);
      const int z = at.z + (axis == 2);
      if (!at.grid.HasRow(y, z)) continue;
      const BitRow next_row = dx == 1 ? rows[at.Row()].MovedDown() : rows[at.grid.Row(y, z)];
      ForEachContact(rows[at.Row()] & next_row, at.grid.nx - dx, cluster_of + at.Voxel(),
                     cluster_of + at.grid.Voxel(dx, y, z), link);
    }
  });
  return neighbours;
}

}  // namespace tomoseg::carving
