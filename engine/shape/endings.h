#pragma once

// Where objects end along a stack of slices. The paper's models are fitted to each slice anew, so
// past an object's end they fit whatever lies there, and its outline would drift on for ever.

#include "engine/shape/crop.h"

namespace tomoseg::shapes {

/// Gives to its surroundings each connected piece of `labels` that no longer stands out from them
/// as its label did in the start slice. All four are in host memory and of one size.
void EndFadedPieces(RasterView<const Grey> start_grey, RasterView<const Label> start_labels,
                    RasterView<const Grey> grey, RasterView<Label> labels);

}  // namespace tomoseg::shapes
