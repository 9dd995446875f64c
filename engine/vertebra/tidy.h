#pragma once

#include "engine/core/progress.h"
#include "engine/core/volume.h"

namespace tomoseg::vertebra {

/// Corrects what no vertebra looks like. A small loose piece joins the vertebra that it leans on,
/// a speck that leans on none is erased, and a cavity (cement, a cyst, fatty marrow) is filled.
void Tidy(Volume<Label>& labels, const Progress& progress);

}  // namespace tomoseg::vertebra
