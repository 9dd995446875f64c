#include <fmt/format.h>

#include <string_view>

#include "base/error.h"
#include "engine/shape/shapes.h"
#include "engine/shape/tracking.h"

namespace tomoseg {
namespace {

/// Also refuses NaN.
void CheckWithin(std::string_view name, double value, double lowest, double highest) {
  if (value >= lowest && value <= highest) return;
  throw Refusal(fmt::format("{} must be from {} to {}, not {}", name, lowest, highest, value));
}

}  // namespace

void CheckShapeOptions(const ShapeOptions& options) {
  CheckWithin("k", options.k, 0, 1);
  CheckWithin("alpha", options.alpha, 0, 1000);
  CheckWithin("the radius", options.radius_mm, 0, 1e6);
  CheckWithin("inertia", options.inertia, 0, 1000);
  CheckWithin("the number of iterations", options.max_iterations, 1, kMaxShapeIterations);
}

TrackOptions DefaultTrackOptions(const VolumeView& whole, int axis) {
  // An object changes its outline from slice to slice, which the flow cannot follow as it does
  // motion.
  const bool in_time = axis == kTimeAxis;
  return {.series = in_time ? Series::kTimePoints : Series::kSlices,
          .shapes = {
              .k = 0.25, .alpha = 1, .inertia = in_time ? 2.0 : 1.0, .grey = TypicalRange(whole)}};
}

}  // namespace tomoseg
