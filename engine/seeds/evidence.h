#pragma once

#include "engine/core/volume.h"
#include "engine/seeds/seed.h"
#include "engine/seeds/slices.h"

namespace tomoseg {

/// Whether `marks` are whole labelled slices (those of `slices`) rather than scribbles.
///
/// An outline follows edges of the image or meets other labels, while a scribble is thin, or a
/// blob of the 3D brush, and looks like what surrounds it. Throws a Refusal that names the option
/// to settle it when the evidence is mixed.
bool AreWholeSlices(const VolumeView& image, const Marks& marks, const SliceSet& slices);

}  // namespace tomoseg
