#pragma once

#include <vector>

#include "server/worker/label_settings.h"

namespace tomoseg {

/// Interprets the input "seeds" for each volume of the decoded image, which are like the window's
/// whole, and saves them in the cache. The report gets what was assumed, what looks like a mistake
/// and, for a correction, what changed. Returns the seeded volumes' time points, rising; 0 alone
/// unless the image is taken by time point.
std::vector<int64_t> DecodeSeeds(Task& task, VolumeSource& file, const LabelSettings& settings,
                                 const Progress& progress);

}  // namespace tomoseg
