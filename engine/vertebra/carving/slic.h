#pragma once

// SLIC-3D (Section II-B and Algorithm 1): groups a layer's voxels by place and brightness.

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>

#include "engine/core/progress.h"
#include "engine/vertebra/carving/batch.h"
#include "engine/vertebra/carving/schedule.h"

namespace tomoseg::carving {

/// nItr, which the paper leaves open.
inline constexpr int kSlicIterations = 5;

/// The cubic grid on which the clusters of one box start. A cluster is known by the index of its
/// cell, and only ever takes voxels from that cell and the 26 around it.
struct Cells {
  /// S, in voxels.
  int step;
  int nx, ny, nz;

  TOMOSEG_HOST_DEVICE Cells(const BoxGrid& grid, int layer)
      : step(static_cast<int>(std::round(ClusterStepMm(layer) / kVoxelMm))),
        nx((grid.nx + step - 1) / step),
        ny((grid.ny + step - 1) / step),
        nz((grid.nz + step - 1) / step) {}

  TOMOSEG_HOST_DEVICE int Count() const { return nx * ny * nz; }
  TOMOSEG_HOST_DEVICE int Index(int i, int j, int k) const { return i + nx * (j + ny * k); }
};

/// C_k and |k|. Places are in voxels of the box.
struct Cluster {
  float x, y, z, mean_hu;
  int voxel_count;
};

/// Sums over a cluster's voxels: integers, so that the order of adding does not matter. A cluster
/// has at most (3S)^3 voxels, so none overflows.
struct ClusterSums {
  uint32_t count, x, y, z, above_lowest_hu;

  TOMOSEG_HOST_DEVICE Cluster Mean() const {
    if (count == 0) return {};
    const auto mean = [n = count](uint32_t sum) {
      return static_cast<float>(static_cast<double>(sum) / n);
    };
    return {mean(x), mean(y), mean(z), mean(above_lowest_hu) + kLowestHu, static_cast<int>(count)};
  }
};

template <Executor E>
struct Clustering {
  /// The clusters of box b start at b * `per_box`. Those without voxels have a count of zero.
  int per_box = 0;
  BufferOf<E, Cluster> clusters;
  /// L: the cluster of each voxel of the layer.
  BufferOf<E, uint16_t> cluster_of;
};

/// The inner loops of Algorithm 1 for one row: the nearest of the clusters offered so far.
class RowAssignment {
 public:
  /// Each voxel starts in its own cell, so that none is left without a cluster.
  TOMOSEG_HOST_DEVICE RowAssignment(const RowSite& at, const Cells& cells, const int16_t* row_hu)
      : at_(at), cells_(cells), hu_(row_hu) {
    for (int i = 0, x = 0; i < cells.nx; ++i) {
      const int own = cells.Index(i, at.y / cells.step, at.z / cells.step);
      for (const int end = std::min(x + cells.step, at.grid.nx); x < end; ++x) {
        distance_[x] = HUGE_VALF;
        cluster_[x] = own;
      }
    }
  }

  /// Offers every cluster of the box that may reach this row.
  TOMOSEG_HOST_DEVICE void OfferNearby(const Cluster* clusters, float compactness_hu) {
    const int own_j = at_.y / cells_.step;
    const int own_k = at_.z / cells_.step;
    for (int k = std::max(own_k - 1, 0); k <= own_k + 1 && k < cells_.nz; ++k) {
      for (int j = std::max(own_j - 1, 0); j <= own_j + 1 && j < cells_.ny; ++j) {
        for (int i = 0; i < cells_.nx; ++i) {
          const int index = cells_.Index(i, j, k);
          Offer(clusters[index], index, i, compactness_hu);
        }
      }
    }
  }

  TOMOSEG_HOST_DEVICE int operator[](int x) const { return cluster_[x]; }

 private:
  /// Offers a cluster to the voxels in the (2S)^3 cube around it. Distances are (S D_m)^2, which
  /// ranks clusters as Eq. 2 does.
  TOMOSEG_HOST_DEVICE void Offer(const Cluster cluster, int index, int cell_x,
                                 float compactness_hu) {
    const int step = cells_.step;
    const float dy = cluster.y - at_.y;
    const float dz = cluster.z - at_.z;
    if (cluster.voxel_count == 0 || std::fabs(dy) > step || std::fabs(dz) > step) return;
    const int centre = static_cast<int>(cluster.x);
    const int begin = std::max(std::max(centre + 1, cell_x * step) - step, 0);
    const int end = std::min(std::min(centre + 1, (cell_x + 1) * step) + step, at_.grid.nx);
    const float across = dy * dy + dz * dz;
    const float voxels_per_hu = step / compactness_hu;
    for (int x = begin; x < end; ++x) {  // Free of branches, so that it runs in vector lanes.
      const float dx = cluster.x - x;
      const float dc = (cluster.mean_hu - hu_[x]) * voxels_per_hu;
      const float distance = dc * dc + dx * dx + across;
      const float best = distance_[x];
      cluster_[x] += (index - cluster_[x]) & -static_cast<int>(distance < best);
      distance_[x] = distance < best ? distance : best;
    }
  }

  const RowSite& at_;
  const Cells cells_;
  const int16_t* hu_;
  std::array<float, BitRow::kBits> distance_;
  std::array<int, BitRow::kBits> cluster_;
};

/// Records the clusters of a row's `members`, and adds each run of one cluster to its sums.
template <typename Atomics>
TOMOSEG_HOST_DEVICE void RecordRow(const RowSite& at, const BitRow& members,
                                   const RowAssignment& assignment, const int16_t* row_hu,
                                   uint16_t* cluster_of, ClusterSums* sums) {
  for (int x = 0; x < at.grid.nx;) {
    if (!members[x]) {
      ++x;
      continue;
    }
    const int cluster = assignment[x];
    ClusterSums run = {};
    for (; x < at.grid.nx && members[x] && assignment[x] == cluster; ++x) {
      cluster_of[x] = cluster;
      run.count += 1;
      run.x += x;
      run.above_lowest_hu += row_hu[x] - kLowestHu;
    }
    Atomics::Add(&sums[cluster].count, run.count);
    Atomics::Add(&sums[cluster].x, run.x);
    Atomics::Add(&sums[cluster].y, run.count * at.y);
    Atomics::Add(&sums[cluster].z, run.count * at.z);
    Atomics::Add(&sums[cluster].above_lowest_hu, run.above_lowest_hu);
  }
}

/// Clusters the voxels of `members`, with the S and m of the given layer.
template <Executor E>
Clustering<E> ClusterLayer(const Batch<E>& batch, const Image<E>& image, const Mask<E>& members,
                           int layer, const Progress& progress) {
  const int per_box = batch.Most([&](const BoxGrid& grid) { return Cells(grid, layer).Count(); });
  Clustering<E> result{per_box, batch.template PerBox<Cluster>(per_box),
                       batch.template PerVoxel<uint16_t>()};
  auto all_sums = batch.template PerBox<ClusterSums>(per_box);
  const int16_t* hu = image.data();
  const BitRow* rows = members.data();
  Cluster* clusters = result.clusters.data();
  uint16_t* cluster_of = result.cluster_of.data();
  ClusterSums* sums = all_sums.data();

  // In round 0 every cluster is empty, so each starts as the part of the layer in its own cell.
  // Unlike Algorithm 1, only the last round takes every row: a quarter of them place a centroid
  // about as well.
  for (int round = 0; round <= kSlicIterations; ++round) {
    const bool sampled = round < kSlicIterations;
    batch.ForEachRow([=] TOMOSEG_HOST_DEVICE(const RowSite& at) {
      const BitRow row = rows[at.Row()];
      if (!row.Any() || (sampled && (at.y % 2 != 0 || at.z % 2 != 0))) return;
      const int64_t first = int64_t{at.box} * per_box;
      RowAssignment assignment(at, Cells(at.grid, layer), hu + at.Voxel());
      assignment.OfferNearby(clusters + first, CompactnessHu(layer, LayerCount(at.grid)));
      RecordRow<typename E::Atomics>(at, row, assignment, hu + at.Voxel(), cluster_of + at.Voxel(),
                                     sums + first);
    });
    batch.executor().ForEach(all_sums.size(), [=] TOMOSEG_HOST_DEVICE(int64_t k) {
      clusters[k] = sums[k].Mean();
      sums[k] = {};
    });
    progress.Report((round + 1.0) / (kSlicIterations + 1));
  }
  return result;
}

}  // namespace tomoseg::carving
