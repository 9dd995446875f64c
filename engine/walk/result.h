#pragma once

#include <optional>

#include "engine/core/volume.h"

namespace tomoseg {

struct WalkResult {
  Volume<Label> labels;
  /// From 0 to 1: (the runner-up's hits + 1) / (the winner's + 1), and 0 at seeds.
  std::optional<Volume<float>> uncertainty;
};

}  // namespace tomoseg
