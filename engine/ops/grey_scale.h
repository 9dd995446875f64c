#pragma once

#include "engine/core/volume.h"

namespace tomoseg {

/// The range that holds nearly all of an image's values. `high` is above `low`.
struct GreyRange {
  double low = 0;
  double high = 1;
};

/// The 0.1 and 99.9 percentiles of a fixed sample, so that a hot voxel changes nothing. Voxels at
/// the lowest value are left out: they are padding, however many there are.
GreyRange TypicalRange(const VolumeView& image);

/// Throws a Refusal if a voxel of `slab` is NaN or infinite. It starts at `first_voxel` of `whole`.
void CheckFinite(const VolumeView& slab, int64_t first_voxel, const Shape& whole);

}  // namespace tomoseg
