#pragma once

// The engine's active shapes with a job's settings. Volumes here are those of the job's window.

#include <span>

#include "engine/methods/engine.h"
#include "engine/shape/tracking.h"
#include "server/worker/label_settings.h"

namespace tomoseg {

MemoryNeed RefiningNeed(const VolumeInfo& image, int64_t pinned_count);
/// Of one time point or slice.
MemoryNeed TrackingNeed(const VolumeInfo& frame);

/// Refines each time point by itself, and describes that in `report`.
Volume<Label> Refine(Engine& engine, const LabelSettings& settings, const VolumeView& image,
                     const VolumeView& labels, std::span<const Seed> pinned, v1::Report& report,
                     const Progress& progress);

/// Follows the labels of one frame through the frames on either side of it.
class Tracker {
 public:
  /// `start` must outlive this. `report` gets the parameters that the steps use.
  Tracker(Engine& engine, const LabelSettings& settings, TrackOptions defaults,
          const LabelledFrame& start, v1::Report& report);

  /// The result does not depend on which steps were taken before.
  Volume<Label> Step(const LabelledFrame& previous, const VolumeView& next,
                     const Progress& progress);

 private:
  Engine& engine_;
  TrackOptions options_;
  LabelledFrame start_;
  v1::Report& report_;
};

}  // namespace tomoseg
