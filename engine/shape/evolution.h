#pragma once

// Minimises Eq. 4 by turns: over the level set with the models held, and over the models with the
// level set held.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <utility>

#include "engine/core/progress.h"
#include "engine/shape/band.h"
#include "engine/shape/level_set.h"

namespace tomoseg::shapes {

/// The sum over the borders of |mu_1(x) - mu_2(x)|, in a fixed small unit. Unlike in the paper it
/// is divided by the spread: a wider window would otherwise win by taking in other tissue.
template <Executor E>
uint64_t LocalContrast(E& executor, Band<E>& band, RasterView<const Label> labels,
                       const ModelsView& models) {
  auto total = executor.template Allocate<uint64_t>(1);
  uint64_t* const sum = total.data();
  using Wake = Band<E>::Wake;
  band.Sweep(true, [=] TOMOSEG_HOST_DEVICE(Run, const Int3& first, const Wake& wake) {
    // One place in each run is sample enough.
    const int y = first[1];
    const int z = first[2];
    for (int x = first[0]; x < wake.runs.End(first); ++x) {
      const Label own = labels(x, y, z);
      for (const Label other : {labels.Clamped(x + 1, y, z), labels.Clamped(x, y + 1, z)}) {
        if (other == own) continue;
        const float contrast = models.LocalMean({x, y, z}, own, other, [](Gaussian a, Gaussian b) {
          constexpr float kSteps = 256;
          return kSteps * Max(a.mean - b.mean, b.mean - a.mean) /
                 std::sqrt(a.variance + b.variance);
        });
        E::Atomics::Add(sum, static_cast<uint64_t>(contrast));
        return;
      }
    }
  });
  return executor.Read(sum);
}

/// In the finest voxels.
inline int RoundRadius(const Lattice& lattice, double radius_mm) {
  const double voxels = std::round(radius_mm / lattice.finest_mm);
  return static_cast<int>(std::clamp<double>(voxels, kLeastRadius, kMostRadius));
}

/// The paper's choice of the radius, which maximises the contrast between the local means. In the
/// finest voxels.
template <Executor E>
int ChooseRadius(E& executor, const Lattice& lattice, RasterView<const Grey> grey,
                 RasterView<const Label> labels) {
  Band<E> band(executor, lattice.size);
  band.FindBorders(labels);
  int best = kLeastRadius;
  uint64_t most = 0;
  for (const int radius : {kLeastRadius, 6, 9}) {
    GreyModels<E> models(executor, lattice, radius);
    models.Fit(grey, labels);
    const uint64_t contrast = LocalContrast(executor, band, labels, models.view());
    if (contrast <= most) continue;
    best = radius;
    most = contrast;
  }
  return best;
}

/// Lets the voxels of one colour descend, and adds the number of new labels to `relabelled`.
template <Executor E>
void SweepColour(Band<E>& band, int colour, const LevelSetView& set, bool refitted,
                 uint64_t* relabelled) {
  using Wake = Band<E>::Wake;
  band.Sweep(refitted, [=] TOMOSEG_HOST_DEVICE(Run run, const Int3& first, const Wake& wake) {
    uint32_t changed = 0;
    uint64_t new_labels = 0;
    Int3 at = first;
    for (at[0] += (first[1] + first[2] + colour) % 2; at[0] < wake.runs.End(first); at[0] += 2) {
      const Change change = set.Descend(at, refitted);
      if (change != Change::kNone) changed |= 1U << (at[0] - first[0]);
      if (change != Change::kLabel) continue;
      set.models.NoteChange<typename E::Atomics>(at);
      ++new_labels;
    }
    if (new_labels != 0) E::Atomics::Add(relabelled, new_labels);
    if (changed != 0) wake.WakeAround(run, first, changed & 1, changed >> (kRunVoxels - 1));
  });
}

/// Evolves the borders until they rest. `radius` is in the finest voxels.
template <Executor E>
ShapeResult Evolve(E& executor, const Crop& crop, const Start& start, int radius,
                   const ShapeOptions& options, const Progress& progress) {
  const Lattice& lattice = start.lattice;
  Raster<E, Label> labels(executor, lattice.size);
  Raster<E, uint8_t> slack(executor, lattice.size);
  Raster<E, Travel> travel(executor, lattice.size);
  Raster<E, uint8_t> relabellings(executor, lattice.size);
  Raster<E, Advantage> advantages(executor, lattice.size);
  GreyModels<E> models(executor, lattice, radius);
  const LevelSetView set = {.start = start,
                            .models = models.view(start.accepted_grey != nullptr),
                            .weights = Weights(lattice, options),
                            .labels = labels.view().data,
                            .slack = slack.view().data,
                            .travel = travel.view().data,
                            .relabellings = relabellings.view().data,
                            .advantages = advantages.view().data};
  executor.ForEachVoxel(labels.shape(), [=] TOMOSEG_HOST_DEVICE(int, int, int, int64_t i) {
    set.labels[i] = set.start.labels[i];
  });
  Band<E> band(executor, lattice.size);
  band.FindBorders(start.labels);
  auto relabelled = executor.template Allocate<uint64_t>(1);

  // After each round the models are fitted again, if enough labels have changed to matter.
  constexpr int kIterationsInRound = 5;
  constexpr int kRunsPerNewLabel = 10;
  ShapeResult result{.radius_mm = radius * lattice.finest_mm, .converged = false};
  uint64_t changes = 0;
  uint64_t changes_at_fit = 0;
  for (bool refit = true; !result.converged && result.iterations < options.max_iterations;) {
    // How many iterations it will take is not known, but few take more than some tens.
    progress.Report(result.iterations / (result.iterations + 10.0));
    if (refit) models.Fit(start.grey, labels.view());
    for (const int colour : {0, 1}) SweepColour(band, colour, set, refit, relabelled.data());
    refit = false;
    if (++result.iterations % kIterationsInRound != 0 && !band.Asleep()) continue;
    const uint64_t before = std::exchange(changes, executor.Read(relabelled.data()));
    refit = std::cmp_greater(changes - changes_at_fit, band.size() / kRunsPerNewLabel);
    if (refit) changes_at_fit = changes;
    result.converged = !refit && (band.Asleep() || changes == before);
  }
  result.labels = crop.Uncropped(std::move(labels).ToHost(executor));
  progress.Report(1);
  return result;
}

}  // namespace tomoseg::shapes
