#pragma once

#include "engine/ops/region.h"
#include "engine/vertebra/spine.h"

namespace tomoseg::vertebra {

/// Sets `marrow_hu`, or adds Doubt::kImplant, from the core of the vertebra's body: the part around
/// its deepest point that lies well clear of the cortex. `region` holds all of its voxels.
void MeasureMarrow(const VolumeView& ct, const Volume<Label>& labels, const Region& region,
                   Vertebra& vertebra);

}  // namespace tomoseg::vertebra
