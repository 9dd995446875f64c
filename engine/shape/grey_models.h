#pragma once

// Each label's global and local Gaussian, and what a grey value costs under them (Eq. 3).
//
// The paper has a local model around every voxel. Here the windows A(y) are cubes around the points
// y of a lattice whose pitch is the radius. Each is then made of eight cells of that lattice, and
// each voxel lies in eight windows, so the cost does not grow with the radius.

#include <cstdint>

#include "engine/ops/filters.h"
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

  Windows(const Lattice& lattice, int radius)
      : cell(lattice.Cube(radius)), cell_count(ShrunkSize(lattice.size, cell)) {
    for (int axis = 0; axis < 3; ++axis) {
      overlap[axis] = lattice.size[axis] > 1 && radius >= 0.75F * lattice.spacing[axis] ? 1 : 0;
      window_count[axis] = cell_count[axis] + overlap[axis];
    }
  }
};

/// What is known of one label's voxels in some place.
struct Sample {
  Moments grey;
  /// The pairs of neighbours along x, the sum of their squared differences, and the number after
  /// which the grey value goes on the same way.
  uint64_t pairs, steps, slopes;

  TOMOSEG_HOST_DEVICE void Add(const Sample& other) {
    grey.Add(other.grey);
    pairs += other.pairs;
    steps += other.steps;
    slopes += other.slopes;
  }

  template <typename Atomics>
  TOMOSEG_HOST_DEVICE void AddAtomically(const Sample& other) {
    Atomics::Add(&grey.count, other.grey.count);
    Atomics::Add(&grey.sum, other.grey.sum);
    Atomics::Add(&grey.squares, other.grey.squares);
    Atomics::Add(&pairs, other.pairs);
    Atomics::Add(&steps, other.steps);
    Atomics::Add(&slopes, other.slopes);
  }
};

/// Of all of a label's voxels, and of those in the windows that hold a border.
struct Totals {
  Sample whole;
  Sample rim;
};

struct GlobalModel {
  /// The paper's. For the background of a scan it describes mostly air.
  Gaussian whole;
  Gaussian rim;
  /// The paper assumes one grey value, with noise that is independent from voxel to voxel. These
  /// two rise from 0 to 1 as the label departs from that: as less of its variance is such noise,
  /// which a misplaced border causes too, and as more of its voxels lie on a slope, which it does
  /// not.
  float mixed;
  float shaded;

  TOMOSEG_HOST_DEVICE static GlobalModel Fit(const Totals& totals) {
    const Sample& all = totals.whole;
    const Gaussian whole = Gaussian::Fit(all.grey);
    const auto pairs = static_cast<float>(all.pairs + 1);
    const float noise = Max(static_cast<float>(all.steps) / (2 * pairs), kLeastVariance);
    // Noise alone gives 0 and 1/3, give or take what a small label shows by chance.
    return {.whole = whole,
            .rim = Gaussian::Fit(totals.rim.grey),
            .mixed = Ramp(1 - noise / whole.variance, 0.1F, 0.35F),
            .shaded = Ramp(static_cast<float>(all.slopes) / pairs, 0.38F, 0.46F)};
  }

  TOMOSEG_HOST_DEVICE static float Ramp(float value, float zero_at, float one_at) {
    return Clamp((value - zero_at) / (one_at - zero_at), 0.0F, 1.0F);
  }
};

/// The models, for use on their device.
struct ModelsView {
  Windows windows;
  const GlobalModel* global;
  RasterView<const ByLabel<Gaussian>> local;
  RasterView<uint32_t> stale;
  /// Whether the borders are known to be about right, so that they cannot be why a label is mixed.
  bool near_their_place;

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
          mean += weight(0, x) * weight(1, y) * weight(2, z) *
                  measure(window.ValueOr(a, global[a].rim), window.ValueOr(b, global[b].rim));
        }
      }
    }
    return mean;
  }

  /// How far the paper's functional is distrusted between two labels, from 0 to 1.
  TOMOSEG_HOST_DEVICE float Misfit(Label a, Label b) const {
    const float better = Min(global[a].mixed, global[b].mixed);
    const float worse = Max(global[a].mixed, global[b].mixed);
    const float mixed = near_their_place ? worse : Mix(better, worse, 0.1F);
    return Max(mixed, Max(global[a].shaded, global[b].shaded));
  }

  /// How much less a voxel's grey value costs as label `a` than as `b`: the data terms of the
  /// paper's evolution equation. Its local term is corrected to the gradient of Eq. 4, which scores
  /// this voxel under its neighbours' models, and is a mean in place of a sum.
  TOMOSEG_HOST_DEVICE float DataTerms(const Int3& at, float grey, Label a, Label b, float k) const {
    const Gaussian rim_a = global[a].rim;
    const Gaussian rim_b = global[b].rim;
    const float misfit = Misfit(a, b);
    const float of_wholes = Evidence(grey, global[a].whole, global[b].whole);
    const float of_rims = Evidence(grey, rim_a, rim_b);
    return LocalMean(at, a, b, [&](const Gaussian& near_a, const Gaussian& near_b) {
      // In a real scan the global term leads the border into everything of like grey value: from
      // the liver into the stomach. So it gives way to that of the rims, and where even those
      // mistake one side for the other, to the local term.
      const float local_term = Evidence(grey, near_a, near_b);
      const bool mistaken = rim_b.MeanCost(near_a) < rim_a.MeanCost(near_a) ||
                            rim_a.MeanCost(near_b) < rim_b.MeanCost(near_b);
      return Mix(Mix(of_wholes, mistaken ? local_term : of_rims, misfit), local_term, k);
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

TOMOSEG_HOST_DEVICE inline void CountCell(RasterView<const Grey> grey,
                                          RasterView<const Label> labels, const Box& box,
                                          ByLabel<Sample>& cell) {
  cell.used = 0;
  Label label = labels(box.begin[0], box.begin[1], box.begin[2]);
  Sample stretch = {};
  box.ForEach([&](const Int3& at) {
    const int64_t i = grey.Index(at[0], at[1], at[2]);
    if (labels[i] != label) {
      cell.Add(label, stretch);
      label = labels[i];
      stretch = {};
    } else if (at[0] > box.begin[0]) {
      const int64_t step = grey[i] - grey[i - 1];
      ++stretch.pairs;
      stretch.steps += step * step;
      stretch.slopes += at[0] + 1 < grey.size[0] && step * (grey[i + 1] - grey[i]) > 0;
    }
    stretch.grey.Add(Moments::Of(grey[i]));
  });
  cell.Add(label, stretch);
}

/// Sums the cells of the window at `at`.
TOMOSEG_HOST_DEVICE inline ByLabel<Sample> SumWindow(RasterView<ByLabel<Sample>> cells,
                                                     const Int3& overlap, const Int3& at) {
  ByLabel<Sample> sums;
  sums.used = 0;
  Box::Around(at, cells.size, overlap, 0).ForEach([&](const Int3& place) {
    const ByLabel<Sample>& cell = cells(place[0], place[1], place[2]);
    for (int slot = 0; slot < cell.used; ++slot) sums.Add(cell.labels[slot], cell.values[slot]);
  });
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
        totals_(executor.template Allocate<Totals>(kLabelCount)),
        global_(executor.template Allocate<GlobalModel>(kLabelCount)) {}

  ModelsView view(bool near_their_place = false) {
    return {windows_, global_.data(), local_.view(), stale_.view(), near_their_place};
  }

  /// Solves the paper's Euler-Lagrange equations for the means and variances.
  void Fit(RasterView<const Grey> grey, RasterView<const Label> labels) {
    const Windows windows = windows_;
    const auto cells = cells_.view();
    const auto stale = stale_.view();
    executor_.ForEachVoxel(cells.shape(), [=] TOMOSEG_HOST_DEVICE(int x, int y, int z, int64_t i) {
      if (cells[i].used != 0 && stale[i] == 0) return;
      stale[i] = 0;
      CountCell(grey, labels, Box::OfBlock({x, y, z}, windows.cell, grey.size), cells[i]);
    });

    Totals* const totals = totals_.data();
    executor_.ForEach(int64_t{cells.size[1]} * cells.size[2], [=] TOMOSEG_HOST_DEVICE(int64_t row) {
      Sample background = {};  // Every thread would wait for its total.
      for (int x = 0; x < cells.size[0]; ++x) {
        const ByLabel<Sample>& cell = cells[row * cells.size[0] + x];
        for (int slot = 0; slot < cell.used; ++slot) {
          if (cell.labels[slot] == 0) {
            background.Add(cell.values[slot]);
          } else {
            totals[cell.labels[slot]].whole.AddAtomically<typename E::Atomics>(cell.values[slot]);
          }
        }
      }
      totals[0].whole.AddAtomically<typename E::Atomics>(background);
    });
    const auto local = local_.view();
    executor_.ForEachVoxel(local.shape(), [=] TOMOSEG_HOST_DEVICE(int x, int y, int z, int64_t) {
      const ByLabel<Sample> sums = SumWindow(cells, windows.overlap, {x, y, z});
      if (sums.used == 1) return;
      for (int slot = 0; slot < sums.used; ++slot) {
        totals[sums.labels[slot]].rim.AddAtomically<typename E::Atomics>(sums.values[slot]);
      }
    });

    GlobalModel* const global = global_.data();
    executor_.ForEach(kLabelCount, [=] TOMOSEG_HOST_DEVICE(int64_t label) {
      if (totals[label].whole.grey.count == 0 && global[label].whole.variance != 0) return;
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
            Gaussian::Fit(sums.values[slot].grey, global[label].rim, kGlobalVoxels);
      }
    });
  }

 private:
  E& executor_;
  Windows windows_;
  Raster<E, ByLabel<Sample>> cells_;
  Raster<E, uint32_t> stale_;
  Raster<E, ByLabel<Gaussian>> local_;
  BufferOf<E, Totals> totals_;
  BufferOf<E, GlobalModel> global_;
};

}  // namespace tomoseg::shapes
