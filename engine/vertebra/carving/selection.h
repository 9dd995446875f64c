#pragma once

// Which clusters of a layer belong to the vertebra (Section II-C).

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "engine/vertebra/carving/batch.h"
#include "engine/vertebra/carving/neighbours.h"
#include "engine/vertebra/carving/slic.h"

namespace tomoseg::carving {

/// l0. The paper's "1300 HU" accepts no cluster of a real scan; it is a stored value, which lies
/// 1024 above the Hounsfield unit.
inline constexpr double kReferenceBoneHu = 1300 - 1024;

/// What the predicates need to know of a set of voxels.
struct Summary {
  int64_t count = 0;
  /// Sums of whole numbers, and so exact.
  Vec3 place_sum;
  int lowest_hu = kHighestHu, highest_hu = kLowestHu;

  TOMOSEG_HOST_DEVICE void Add(const Summary& part) {
    count += part.count;
    place_sum = place_sum + part.place_sum;
    lowest_hu = std::min(lowest_hu, part.lowest_hu);
    highest_hu = std::max(highest_hu, part.highest_hu);
  }
};

/// b(k), with Algorithm 2's g = the layer's range, Q = 0.4 g and delta = 1 / the layer's size.
TOMOSEG_HOST_DEVICE inline double MergingThresholdHu(const Cluster& cluster, const Summary& layer) {
  const double range_hu = layer.highest_hu - layer.lowest_hu;
  const double log_size = std::log(static_cast<double>(layer.count));
  return std::sqrt(range_hu * log_size / (0.4 * cluster.voxel_count));
}

/// The bone merging predicate (Eq. 3).
/// One-sided, unlike the paper: cortex and cement lie far above the reference.
TOMOSEG_HOST_DEVICE inline bool IsBone(const Cluster& cluster, const Summary& layer) {
  return cluster.voxel_count > 0 &&
         cluster.mean_hu >= kReferenceBoneHu - MergingThresholdHu(cluster, layer);
}

/// The interiority predicate (Eq. 4): whether `cluster` is no farther than `neighbour` from the
/// centre of the remaining volume. The paper prints the reverse, against its own text and Fig. 2.
TOMOSEG_HOST_DEVICE inline bool LiesInside(const Cluster& cluster, const Cluster& neighbour,
                                           const Summary& remaining) {
  const Vec3 centre = remaining.place_sum * (1.0 / static_cast<double>(remaining.count));
  const Vec3 to_cluster = Vec3{cluster.x, cluster.y, cluster.z} - centre;
  const Vec3 to_neighbour = Vec3{neighbour.x, neighbour.y, neighbour.z} - centre;
  return Dot(to_cluster, to_cluster) <= Dot(to_neighbour, to_neighbour);
}

/// A Summary of `mask` for each box.
template <Executor E>
BufferOf<E, Summary> Summarise(const Batch<E>& batch, const Image<E>& image, const Mask<E>& mask) {
  auto per_box = batch.template PerBox<Summary>();
  auto per_row = batch.template PerRow<Summary>();
  Summary* boxes = per_box.data();
  Summary* rows = per_row.data();
  const int16_t* hu = image.data();
  const BitRow* members = mask.data();
  const BoxGrid* grids = batch.device_grids();
  batch.ForEachRow([=] TOMOSEG_HOST_DEVICE(const RowSite& at) {
    Summary row;
    for (int x = 0; x < at.grid.nx; ++x) {
      const int value = hu[at.Voxel() + x];
      if (members[at.Row()][x]) row.Add({1, ToVec3({x, at.y, at.z, 0}), value, value});
    }
    rows[at.Row()] = row;
  });
  batch.executor().ForEach(batch.size(), [=] TOMOSEG_HOST_DEVICE(int64_t box) {
    Summary whole;
    for (int row = 0; row < grids[box].Rows(); ++row) whole.Add(rows[grids[box].first_row + row]);
    boxes[box] = whole;
  });
  return per_box;
}

/// The vertebral predicate (Eq. 5), for each cluster: it is bone, or lies inside a neighbour for
/// which the predicate holds. One such neighbour is enough; the paper's "for all" would also keep
/// every cluster that has none.
template <Executor E>
BufferOf<E, uint32_t> AcceptClusters(const Batch<E>& batch, const Image<E>& image,
                                     const Mask<E>& remaining, const Mask<E>& members,
                                     const Clustering<E>& clustering, int layer) {
  const auto layer_summaries = Summarise(batch, image, members);
  const auto remaining_summaries = Summarise(batch, image, remaining);
  const auto neighbours = FindNeighbours(batch, members, clustering, layer);
  auto verdicts = batch.template PerBox<uint32_t>(clustering.per_box);
  const Summary* of_layer = layer_summaries.data();
  const Summary* of_remaining = remaining_summaries.data();
  const uint32_t* slots = neighbours.data();
  const Cluster* clusters = clustering.clusters.data();
  const int64_t per_box = clustering.per_box;
  uint32_t* accepted = verdicts.data();
  auto counter = batch.executor().template Allocate<uint32_t>(1);
  uint32_t* changes = counter.data();

  // Verdicts only turn from no to yes, so any order of work ends at the same ones.
  const auto judge = [=] TOMOSEG_HOST_DEVICE(int box, int index) {
    const int64_t first = box * per_box;
    const int64_t k = first + index;
    if (clusters[k].voxel_count == 0 || E::Atomics::Peek(accepted + k) != 0) return;
    bool holds = IsBone(clusters[k], of_layer[box]);
    for (int slot = 0; slot < kNeighbourSlots && !holds; ++slot) {
      const int64_t other = first + slots[k * kNeighbourSlots + slot] - 1;
      holds = other >= first && E::Atomics::Peek(accepted + other) != 0 &&
              LiesInside(clusters[k], clusters[other], of_remaining[box]);
    }
    if (!holds) return;
    E::Atomics::Exchange(accepted + k, 1U);
    E::Atomics::Add(changes, 1U);
  };
  RepeatUntilStable(batch.executor(), changes,
                    [&] { ForEachInGroups(batch.executor(), batch.size(), per_box, judge); });
  return verdicts;
}

/// The voxels of the layer `members` whose clusters belong to the vertebra.
template <Executor E>
Mask<E> SelectClusters(const Batch<E>& batch, const Image<E>& image, const Mask<E>& remaining,
                       const Mask<E>& members, const Clustering<E>& clustering, int layer) {
  const auto verdicts = AcceptClusters(batch, image, remaining, members, clustering, layer);
  const uint32_t* accepted = verdicts.data();
  const BitRow* rows = members.data();
  const uint16_t* cluster_of = clustering.cluster_of.data();
  const int64_t per_box = clustering.per_box;
  return batch.MaskOf([=] TOMOSEG_HOST_DEVICE(const RowSite& at) {
    const auto is_accepted = [&](int x) {
      return accepted[at.box * per_box + cluster_of[at.Voxel() + x]] != 0;
    };
    return rows[at.Row()] & BitRow::Where(at.grid.nx, is_accepted);
  });
}

}  // namespace tomoseg::carving
