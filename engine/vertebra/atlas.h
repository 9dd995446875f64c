#pragma once

#include "engine/vertebra/spine.h"

namespace tomoseg::vertebra {

/// Whether `upper` is a ring without a body, and `lower` reaches into the front of that ring with
/// a single peg. Only the atlas and the dens of the axis are built so.
bool IsAtlasAroundDens(const Volume<Label>& labels, const Vertebra& upper, const Vertebra& lower);

}  // namespace tomoseg::vertebra
