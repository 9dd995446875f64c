#pragma once

// Each label's global and local Gaussian, and what a grey value costs under them (Eq. 3).
//
// The paper has a local model around every voxel. Here the windows A(y) are cubes around the points
// y of a lattice whose pitch is the radius. Each is then made of eight cells of that lattice, and
// each voxel lies in eight windows, so the cost does not grow with the radius.

#include <cmath>
#include <cstdint>

#include "engine/shape/by_label.h"
#include "engine/shape/gaussian.h"

namespace tomoseg::shapes {

/// Limits of the radius, in the finest voxels.
inline constexpr int kLeastRadius = 4;
inline constexpr int kMostRadius = 64;

/// How the cells and windows of one radius lie among the voxels.
struct Windows {
  /// A cell's size in voxels.
  Int3 cell;
  /// 1 if a window is two cells long, and 0 if slices are so thick that it holds only one.
  Int3 overlap;
  Int3 cell_count;
  Int3 window_count;

  Windows(const Lattice& lattice, int radius) {
    for (int axis = 0; axis < 3; ++axis) {
      const float voxels = static_cast<float>(radius) / lattice.spacing[axis];
      overlap[axis] = lattice.size[axis] > 1 && voxels >= 0.75F ? 1 : 0;
      cell[axis] = overlap[axis] == 1 ? static_cast<int>(std::lround(voxels)) : 1;
      cell_count[axis] = (lattice.size[axis] - 1) / cell[axis] + 1;
      window_count[axis] = cell_count[axis] + overlap[axis];
    }
  }
};

/// What is known of one label's voxels in some place.
struct Sample {
  Moments grey;
  /// The number of neighbours along x, and the sum of their squared differences.
  uint64_t pairs, steps;

  TOMOSEG_HOST_DEVICE void Add(const Sample& other) {
    grey.Add(other.grey);
    pairs += other.pairs;
    steps += other.steps;
  }

  template <typename Atomics>
  TOMOSEG_HOST_DEVICE void AddAtomically(const Sample& other) {
    Atomics::Add(&grey.count, other.grey.count);
    Atomics::Add(&grey.sum, other.grey.sum);
    Atomics::Add(&grey.squares, other.grey.squares);
    Atomics::Add(&pairs, other.pairs);
    Atomics::Add(&steps, other.steps);
  }
};

struct GlobalModel {
  Gaussian gaussian;
  /// 0 if the label is what the paper assumes, one grey value with noise that is independent from
  /// voxel to voxel. It rises to 1 where half of the variance or more is structure.
  float misfit;

  TOMOSEG_HOST_DEVICE static GlobalModel Fit(const Sample& sample) {
    const Gaussian gaussian = Gaussian::Fit(sample.grey);
    const float noise = static_cast<float>(sample.steps) / static_cast<float>(2 * sample.pairs + 1);
    return {gaussian, Clamp(2 * (1 - Max(noise, kLeastVariance) / gaussian.variance), 0.0F, 1.0F)};
  }
};

/// The models, for use on their device.
struct ModelsView {
  Windows windows;
  const GlobalModel* global;
  RasterView<const ByLabel<Gaussian>> local;
  RasterView<uint32_t> stale;

  /// The mean of `measure(model of a, model of b)` over the windows that hold a voxel, the nearer
  /// ones counting more.
  template <typename Measure>
  TOMOSEG_HOST_DEVICE float LocalMean(const Int3& at, Label a, Label b,
                                      const Measure& measure) const {
    Int3 first;
    Float3 share;
    TOMOSEG_UNROLL
    for (int axis = 0; axis < 3; ++axis) {
      const int length = windows.cell[axis];
      first[axis] = at[axis] / length;
      share[axis] = static_cast<float>(windows.overlap[axis] * (at[axis] % length * 2 + 1)) /
                    static_cast<float>(2 * length);
    }
    const auto weight = [&](int axis, int side) { return side ? share[axis] : 1 - share[axis]; };
    float mean = 0;
    for (int z = 0; z <= windows.overlap[2]; ++z) {
      for (int y = 0; y <= windows.overlap[1]; ++y) {
        for (int x = 0; x <= windows.overlap[0]; ++x) {
          const ByLabel<Gaussian>& window = local(first[0] + x, first[1] + y, first[2] + z);
          mean +=
              weight(0, x) * weight(1, y) * weight(2, z) *
              measure(window.ValueOr(a, global[a].gaussian), window.ValueOr(b, global[b].gaussian));
        }
      }
    }
    return mean;
  }

  /// How much less a voxel's grey value costs as label `a` than as `b`: the data terms of the
  /// paper's evolution equation. Its local term is corrected to the gradient of Eq. 4, which scores
  /// this voxel under its neighbours' models, and is a mean in place of a sum.
  TOMOSEG_HOST_DEVICE float DataTerms(const Int3& at, float grey, Label a, Label b, float k) const {
    const Gaussian all_a = global[a].gaussian;
    const Gaussian all_b = global[b].gaussian;
    const float global_term = Evidence(grey, all_a, all_b);
    return LocalMean(at, a, b, [&](const Gaussian& near_a, const Gaussian& near_b) {
      // Where the global models mistake one side for the other, they would lead the border into
      // everything of like grey value: from the liver into the stomach.
      const bool mistaken = all_b.MeanCost(near_a) < all_a.MeanCost(near_a) ||
                            all_a.MeanCost(near_b) < all_b.MeanCost(near_b);
      return Mix(global_term, Evidence(grey, near_a, near_b), mistaken ? 1 : k);
    });
  }

  /// Must be called for each voxel whose label changes.
  template <typename Atomics>
  TOMOSEG_HOST_DEVICE void NoteChange(const Int3& at) const {
    const Int3& cell = windows.cell;
    uint32_t* const flag = &stale(at[0] / cell[0], at[1] / cell[1], at[2] / cell[2]);
    if (Atomics::Peek(flag) == 0) Atomics::Exchange(flag, 1U);
  }
};

/// Sums the voxels of the cell at `at`, which is `size` voxels large.
TOMOSEG_HOST_DEVICE inline void CountCell(RasterView<const Grey> grey,
                                          RasterView<const Label> labels, const Int3& size,
                                          const Int3& at, ByLabel<Sample>& cell) {
  const Int3 first = {at[0] * size[0], at[1] * size[1], at[2] * size[2]};
  const int width = Min(size[0], grey.size[0] - first[0]);
  cell.used = 0;
  Label label = labels(first[0], first[1], first[2]);
  Sample stretch = {};
  for (int z = first[2]; z < Min(first[2] + size[2], grey.size[2]); ++z) {
    for (int y = first[1]; y < Min(first[1] + size[1], grey.size[1]); ++y) {
      const int64_t row = grey.Index(first[0], y, z);
      for (int64_t i = row; i < row + width; ++i) {
        if (labels[i] != label) {
          cell.Add(label, stretch);
          label = labels[i];
          stretch = {};
        } else if (i > row) {
          const int64_t step = grey[i] - grey[i - 1];
          ++stretch.pairs;
          stretch.steps += step * step;
        }
        stretch.grey.Add(Moments::Of(grey[i]));
      }
    }
  }
  cell.Add(label, stretch);
}

/// Sums the cells of the window at `at`.
TOMOSEG_HOST_DEVICE inline ByLabel<Sample> SumWindow(RasterView<ByLabel<Sample>> cells,
                                                     const Int3& overlap, const Int3& at) {
  ByLabel<Sample> sums;
  sums.used = 0;
  for (int z = Max(at[2] - overlap[2], 0); z <= Min(at[2], cells.size[2] - 1); ++z) {
    for (int y = Max(at[1] - overlap[1], 0); y <= Min(at[1], cells.size[1] - 1); ++y) {
      for (int x = Max(at[0] - overlap[0], 0); x <= Min(at[0], cells.size[0] - 1); ++x) {
        const ByLabel<Sample>& cell = cells(x, y, z);
        for (int slot = 0; slot < cell.used; ++slot) sums.Add(cell.labels[slot], cell.values[slot]);
      }
    }
  }
  return sums;
}

template <Executor E>
class GreyModels {
 public:
  GreyModels(E& executor, const Lattice& lattice, int radius)
      : executor_(executor),
        windows_(lattice, radius),
        cells_(executor, windows_.cell_count),
        stale_(executor, windows_.cell_count),
        local_(executor, windows_.window_count),
        totals_(executor.template Allocate<Sample>(kLabelCount)),
        global_(executor.template Allocate<GlobalModel>(kLabelCount)) {}

  ModelsView view() { return {windows_, global_.data(), local_.view(), stale_.view()}; }

  /// Solves the paper's Euler-Lagrange equations for the means and variances.
  void Fit(RasterView<const Grey> grey, RasterView<const Label> labels) {
    const Windows windows = windows_;
    const auto cells = cells_.view();
    const auto stale = stale_.view();
    executor_.ForEachVoxel(cells.shape(), [=] TOMOSEG_HOST_DEVICE(int x, int y, int z, int64_t i) {
      if (cells[i].used != 0 && stale[i] == 0) return;
      stale[i] = 0;
      CountCell(grey, labels, windows.cell, {x, y, z}, cells[i]);
    });

    // The global models count only the windows that hold a border. The background's would
    // otherwise describe the air around a patient, and not what lies beside the object.
    Sample* const totals = totals_.data();
    const auto local = local_.view();
    executor_.ForEachVoxel(local.shape(), [=] TOMOSEG_HOST_DEVICE(int x, int y, int z, int64_t) {
      const ByLabel<Sample> sums = SumWindow(cells, windows.overlap, {x, y, z});
      if (sums.used == 1) return;
      for (int slot = 0; slot < sums.used; ++slot) {
        totals[sums.labels[slot]].AddAtomically<typename E::Atomics>(sums.values[slot]);
      }
    });

    GlobalModel* const global = global_.data();
    executor_.ForEach(kLabelCount, [=] TOMOSEG_HOST_DEVICE(int64_t label) {
      if (totals[label].grey.count == 0 && global[label].gaussian.variance != 0) return;
      global[label] = GlobalModel::Fit(totals[label]);
      totals[label] = {};
    });

    executor_.ForEachVoxel(local.shape(), [=] TOMOSEG_HOST_DEVICE(int x, int y, int z, int64_t i) {
      constexpr float kGlobalVoxels = 4;
      const ByLabel<Sample> sums = SumWindow(cells, windows.overlap, {x, y, z});
      local[i].used = sums.used;
      for (int slot = 0; slot < sums.used; ++slot) {
        const Label label = sums.labels[slot];
        local[i].labels[slot] = label;
        local[i].values[slot] =
            Gaussian::Fit(sums.values[slot].grey, global[label].gaussian, kGlobalVoxels);
      }
    });
  }

 private:
  E& executor_;
  Windows windows_;
  Raster<E, ByLabel<Sample>> cells_;
  Raster<E, uint32_t> stale_;
  Raster<E, ByLabel<Gaussian>> local_;
  BufferOf<E, Sample> totals_;
  BufferOf<E, GlobalModel> global_;
};

}  // namespace tomoseg::shapes
