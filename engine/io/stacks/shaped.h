#pragma once

// The description that tifffile gives an array, and so napari a layer: JSON with its shape.

#include "engine/io/stacks/stack.h"

namespace tomoseg::stacks {

bool IsShaped(std::string_view description);

/// Axes with no name are taken for z and then time, as napari shows them. A description that does
/// not fit the pages was left by another program, and is ignored. `is_slice` is as for ImageJStack.
Stack ShapedStack(PagedFile file, std::string_view description, bool is_slice);

}  // namespace tomoseg::stacks
