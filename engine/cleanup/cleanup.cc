#include "engine/cleanup/cleanup.h"

#include <fmt/format.h>

#include "base/error.h"

namespace tomoseg {

void CheckCleanupOptions(const CleanupOptions& options) {
  const auto check = [](std::string_view option, double value, double most) {
    if (value >= 0 && value <= most) return;
    throw Refusal(fmt::format("{} must be from 0 to {}, not {}", option, most, value));
  };
  check("--smooth", options.smoothing_voxels, kMaxSmoothingVoxels);
  check("--remove-islands", options.island_share, 1);
  check("--fill-holes", options.hole_share, 1);
}

CleanupCounts CleanUp(Volume<Label>& labels, std::span<const Seed> seeds,
                      const CleanupOptions& options, const Progress& progress) {
  CheckCleanupOptions(options);
  CleanupCounts counts;
  if (options.smoothing_voxels > 0) {
    counts.smoothed_voxels =
        SmoothLabels(labels, seeds, options.smoothing_voxels, progress.Part(0, 0.8));
  }
  if (options.island_share > 0) {
    counts.island_voxels = RemoveIslands(labels, seeds, options.island_share);
  }
  progress.Report(0.9);
  if (options.hole_share > 0) counts.hole_voxels = FillHoles(labels, seeds, options.hole_share);
  progress.Report(1);
  return counts;
}

}  // namespace tomoseg
