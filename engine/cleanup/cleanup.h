#pragma once

// Cleaning up a segmentation, in place and on the host's cores. No function here changes a voxel
// that is a seed. Each time point is treated by itself, and no result depends on the number of
// threads. Each returns how many voxels it changed.

#include <cstdint>
#include <span>

#include "engine/core/progress.h"
#include "engine/core/volume.h"
#include "engine/seeds/seed.h"

namespace tomoseg {

inline constexpr double kMaxSmoothingVoxels = 8;

/// Each voxel takes the label that is commonest around it, so labels neither overlap nor part.
/// `sigma_voxels` is the width of the vote along the finest axis; it is as many millimetres along
/// the others. Curved borders hardly shrink, and what is too thin or small to win a vote stays as
/// it is, apart from specks of a few voxels. No label vanishes.
int64_t SmoothLabels(Volume<Label>& labels, std::span<const Seed> seeds, double sigma_voxels,
                     const Progress& progress = {});

/// An island is a piece of a label, joined by faces, edges or corners, that holds no seed and is
/// smaller than `share` of the label's largest piece. It takes the label that surrounds most of it.
int64_t RemoveIslands(Volume<Label>& labels, std::span<const Seed> seeds, double share);

/// A hole is a piece of background, joined by faces, that holds no seed, does not reach the image's
/// edge, touches one label only and is smaller than `share` of that label. It takes the label.
int64_t FillHoles(Volume<Label>& labels, std::span<const Seed> seeds, double share);

/// Zero leaves a step out.
struct CleanupOptions {
  /// Up to kMaxSmoothingVoxels.
  double smoothing_voxels = 0;
  /// Up to 1, which keeps only the largest piece and those with seeds.
  double island_share = 0;
  /// Up to 1.
  double hole_share = 0;
};

struct CleanupCounts {
  int64_t smoothed_voxels = 0;
  int64_t island_voxels = 0;
  int64_t hole_voxels = 0;
};

/// Throws a Refusal if an option is out of range.
void CheckCleanupOptions(const CleanupOptions& options);

/// Smooths, removes islands and fills holes, in that order.
CleanupCounts CleanUp(Volume<Label>& labels, std::span<const Seed> seeds,
                      const CleanupOptions& options, const Progress& progress = {});

}  // namespace tomoseg
