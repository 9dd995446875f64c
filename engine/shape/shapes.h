#pragma once

// Active shapes (Lösel and Heuveline 2016, section 2.2): the borders between labels move until the
// grey values on each side fit that label's global and local mean and variance. docs/shapes.md
// lists the departures from the paper.

#include <cstdint>
#include <optional>
#include <span>

#include "engine/core/executor.h"
#include "engine/core/progress.h"
#include "engine/core/volume.h"
#include "engine/ops/grey_scale.h"
#include "engine/seeds/seed.h"

namespace tomoseg {

inline constexpr int kMaxShapeIterations = 100'000;

/// Costs are in the unit of Eq. 3: negative natural logarithms of a probability.
struct ShapeOptions {
  /// The share of the local models in Eq. 3, from 0 to 1. Raise it where brightness is uneven.
  double k = 0.5;
  /// The cost of as much border as one face of the finest voxels. More gives smoother shapes.
  double alpha = 1.25;
  /// The reach of the local models, which is rounded to between 4 and 64 of the finest voxels. Zero
  /// chooses the one with most contrast across the borders.
  double radius_mm = 0;
  /// The cost of changing a voxel's label, which grows by half as much for each voxel that the
  /// border has moved. With zero, borders go as far as the grey values lead them, as in the paper.
  double inertia = 1.25;
  /// A border moves by at most two voxels in an iteration.
  int max_iterations = 400;
  /// The image's own TypicalRange if absent. The parts of a series share that of the whole.
  std::optional<GreyRange> grey;
};

struct ShapeResult {
  /// On the image's grid.
  Volume<Label> labels;
  /// As used. Passing it back in the options gives the same labels, a little sooner.
  double radius_mm = 0;
  int iterations = 0;
  /// False if the borders still moved after `max_iterations`.
  bool converged = true;
};

/// Throws a Refusal that names the option which is out of range.
void CheckShapeOptions(const ShapeOptions& options);

/// The most that RefineShapes allocates on its device, with the result and copies of its inputs.
int64_t ShapeMemoryBytes(const VolumeInfo& image, int64_t pinned_count);

/// Moves the borders of `labels`, whose voxels are of type Label, to fit `image`. The two are 2D or
/// 3D and of one shape; refine a 4D image one time point at a time.
///
/// Label 0 competes like any other, so there is no gap and no overlap. The `pinned` voxels, in any
/// order, take and keep their seed's label. The result repeats exactly. Refuses what
/// CheckShapeOptions refuses. Instantiated for CpuExecutor and CudaExecutor.
template <Executor E>
ShapeResult RefineShapes(E& executor, const VolumeView& image, const VolumeView& labels,
                         std::span<const Seed> pinned, const ShapeOptions& options,
                         const Progress& progress);

}  // namespace tomoseg
