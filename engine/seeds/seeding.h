#pragma once

#include <vector>

#include "engine/core/volume.h"
#include "engine/seeds/placement.h"
#include "engine/seeds/seed.h"
#include "engine/seeds/slices.h"

namespace tomoseg {

enum class SeedKind {
  kAuto,
  /// A slice that holds a label is fully labelled: its zeros are background.
  kSlices,
  /// Zero is unknown everywhere.
  kScribbles,
};

struct SeedOptions {
  SeedKind kind = SeedKind::kAuto;
  /// The axes that labelled slices may lie along. Naming any implies kSlices.
  std::vector<int> axes;
  /// Slices that are background wherever they hold no label.
  std::vector<Slice> background_slices;
  /// The image is one time point of several. Even if it is a plane, it may then be labelled whole.
  bool is_time_point = false;
};

/// What the user's marks mean.
struct Seeding {
  /// Never kAuto.
  SeedKind kind = SeedKind::kSlices;
  /// The slices whose every voxel is a seed, sorted.
  std::vector<Slice> slices;
  /// With those of the background, sorted by label.
  std::vector<Seed> seeds;
};

/// Throws a Refusal if the marks are empty, ambiguous or have fewer than two labels between them.
Seeding InterpretMarks(const VolumeView& image, const PlacedMarks& placed,
                       const SeedOptions& options);

}  // namespace tomoseg
