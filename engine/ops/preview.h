#pragma once

#include "engine/core/picture.h"
#include "engine/core/volume.h"
#include "engine/ops/caption.h"
#include "engine/ops/grey_scale.h"
#include "engine/ops/label_census.h"

namespace tomoseg {

/// Three views side by side (axial, coronal and sagittal, or the image's planes nearest to them),
/// each through the middle of the labels, which are drawn in colour. A 2D image has one view. Below
/// them are a legend of the labels and the caption's text.
Picture DrawPreview(const VolumeView& image, GreyRange window, const VolumeView& labels,
                    const LabelCensus& census, const PreviewCaption& caption = {});

}  // namespace tomoseg
