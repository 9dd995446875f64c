#pragma once

#include <span>
#include <string>

#include "engine/core/picture.h"
#include "engine/core/volume.h"
#include "engine/ops/caption.h"
#include "engine/ops/grey_scale.h"

namespace tomoseg {

struct VertebraMark {
  Label label = 0;
  Vec3 centroid_mm;
  /// Written beside it.
  std::string name;
};

/// The spine from the side and from the front, head up, with each vertebra in colour and named, and
/// the caption's text below. Both views are curved to pass through every vertebra, however the
/// spine bends; with none they halve the scan. `labels` lies on the grid of `ct`.
Picture DrawSpine(const VolumeView& ct, GreyRange window, const VolumeView& labels,
                  std::span<const VertebraMark> vertebrae, const PreviewCaption& caption);

}  // namespace tomoseg
