#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/core/volume_source.h"
#include "engine/seeds/seed.h"

namespace tomoseg {

struct PlacedMarks {
  Marks marks;
  /// Whether the seed file's axes are askew to the image's, so that its slices are not the image's.
  bool oblique = false;
  /// What was assumed.
  std::vector<std::string> notes;
};

/// Reads a seed file onto the grid of `image`: by physical position, or by index when it has the
/// image's size and one of the two has no geometry of its own. `time_point` says where seeds with
/// no time axis belong in an image that has one.
///
/// Throws a Refusal if a value is no label, or if any seed would fall outside the image.
PlacedMarks PlaceMarks(VolumeSource& seeds, const VolumeInfo& image,
                       std::optional<int64_t> time_point = {});

}  // namespace tomoseg
