#pragma once

#include <vector>

#include "server/worker/label_settings.h"

namespace tomoseg {

struct DecodedSeeds {
  /// Of each seeded volume, in rising order; 0 alone unless the image is taken by time point.
  std::vector<int64_t> times;
  /// In any one of them.
  int64_t most_seeds = 0;
};

/// Interprets the input "seeds" for each volume of the decoded image, which are like the window's
/// whole, and saves them in the cache. The report gets what was assumed, what looks like a mistake
/// and, for a correction, what changed.
DecodedSeeds DecodeSeeds(Task& task, VolumeSource& file, const LabelSettings& settings,
                         const Progress& progress);

}  // namespace tomoseg
