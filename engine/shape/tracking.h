#pragma once

// Active shapes volume by volume and slice by slice (Lösel and Heuveline 2016, section 2.3). Unlike
// in the paper, each step starts from labels that optical flow has moved.

#include <cstdint>

#include "engine/shape/shapes.h"

namespace tomoseg {

/// One member of a series, which is a time point or a slice, with its labels. A slice may have its
/// size of 1 along any axis. `labels` has voxels of type Label and the shape of `image`.
struct LabelledFrame {
  VolumeView image;
  VolumeView labels;
};

enum class Series {
  /// Objects move and deform, but last.
  kTimePoints,
  /// Objects also end.
  kSlices,
};

struct TrackOptions {
  Series series = Series::kTimePoints;
  ShapeOptions shapes;
};

/// The defaults for following labels along `axis` of `whole`, with one grey scale for all of it.
TrackOptions DefaultTrackOptions(const VolumeView& whole, int axis);

/// The most that TrackStep allocates on its device, with the result and copies of its inputs.
int64_t TrackMemoryBytes(const VolumeInfo& frame);

/// Labels `next`, the frame beside `previous` on the side away from `start`. The user labelled
/// `start`, and in the first step it is `previous` too. All three have one shape and spacing.
///
/// The result depends on the arguments alone, so a run can be resumed at any step. A radius of zero
/// is chosen on `start`, and so is the same in every step. A label that has vanished stays away.
/// Refuses what CheckShapeOptions refuses. Instantiated for CpuExecutor and CudaExecutor.
template <Executor E>
ShapeResult TrackStep(E& executor, const LabelledFrame& start, const LabelledFrame& previous,
                      const VolumeView& next, const TrackOptions& options,
                      const Progress& progress);

}  // namespace tomoseg
