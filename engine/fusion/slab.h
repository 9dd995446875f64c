#pragma once

// What a correction has to compute again.

#include <optional>

#include "engine/fusion/plan.h"
#include "engine/seeds/difference.h"

namespace tomoseg::fusion {

struct Slab {
  /// Of the image, whose labels may change.
  Planes planes;
  /// For those planes and the seeds on both sides that bear on them; nothing if no label can reach
  /// them.
  std::optional<Plan> plan;
};

/// The thinnest slab that holds the changes and reaches to the unchanged slices around them.
Slab AffectedSlab(const Plan& plan, const Shape& image, const SeedDifference& difference);

}  // namespace tomoseg::fusion
