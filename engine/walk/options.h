#pragma once

#include <cstdint>
#include <span>

#include "engine/core/volume.h"
#include "engine/seeds/seeding.h"

namespace tomoseg {

/// A walk's position has 32 bits, so that eight fit a vector.
inline constexpr int64_t kMaxWalkVoxels = UINT32_MAX;
inline constexpr int kMaxWalks = 10'000;
inline constexpr int kMaxSteps = 100'000;

struct WalkOptions {
  /// From each seed. More walks give smoother borders.
  int walks = 0;
  /// In each walk. Longer walks reach further, and let large labels swamp small ones.
  int steps = 0;
  /// Every so many steps count as a hit. Odd, because a walk alternates between the two colours of
  /// a chequerboard.
  int record_every = 1;
  SeedKind seed_kind = SeedKind::kSlices;
  bool uncertainty = false;
  /// The voxels of the image's further channels, each of the image's shape and type. A step's
  /// weight is the product of the channels' weights, each with a sigma of its own. See
  /// kMaxWalkChannels.
  std::span<const void* const> more_channels;

  int channels() const { return 1 + static_cast<int>(more_channels.size()); }
};

/// How far walks have to get from their seeds, in voxels of the finest axis: half the usual gap
/// between slices.
double Reach(const VolumeInfo& image, const Seeding& seeding);

/// The length of the walks that cover such a reach. See FreeSpread.
int StepsToReach(double reach, const VolumeInfo& image);

/// Fills in `walks` and `steps` where they are 0 from the gaps between the seeds. The rest follows
/// from those two, the image and the kind of seeds, so giving both again repeats a run's options
/// however its seeds were edited.
WalkOptions CompleteWalkOptions(WalkOptions options, const VolumeInfo& image,
                                const Seeding& seeding);

/// The standard deviation, in voxels along `axis`, of where walks end in a flat image.
double FreeSpread(const VolumeInfo& image, int steps, int axis);

/// The most memory that the walks hold at once on their device, the image and the seeds included.
int64_t WalkMemoryBytes(const VolumeInfo& image, int64_t seed_count, bool uncertainty,
                        int channels = 1);

/// How much likelier a step along each axis is than along the finest, in a flat image. The paper
/// ignores spacing; 1 / spacing² makes walks spread equally far in millimetres along each axis. A
/// step in time counts as the finest.
std::array<double, kMaxAxes> AxisWeights(const VolumeInfo& image);

}  // namespace tomoseg
