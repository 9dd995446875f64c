#pragma once

#include <vector>

#include "engine/methods/engine.h"
#include "engine/vertebra/spine.h"

namespace tomoseg {

struct VertebraRequest {
  bool carve = false;
  /// Where to carve; the network finds boxes if there are none. A box's label is its level, or
  /// from kFirstUnnamed on, head to foot, if that is not known.
  std::vector<VertebraBox> boxes;
  SpineOptions levels;
};

/// The vertebrae of `ct` by the network, or by carving.
Spine SegmentVertebrae(Engine& engine, const VolumeView& ct, const VertebraRequest& request,
                       const Progress& progress);

}  // namespace tomoseg
