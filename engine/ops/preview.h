#pragma once

#include "engine/core/picture.h"
#include "engine/core/volume.h"
#include "engine/ops/grey_scale.h"
#include "engine/ops/label_census.h"

namespace tomoseg {

/// Three views side by side (axial, coronal and sagittal, or the image's planes nearest to them),
/// each through the middle of the labels, which are drawn in colour. A 2D image has one view.
Picture DrawPreview(const VolumeView& image, GreyRange window, const VolumeView& labels,
                    const LabelCensus& census);

}  // namespace tomoseg
