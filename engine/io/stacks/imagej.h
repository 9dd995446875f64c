#pragma once

// The description that ImageJ and Fiji give a TIFF: lines of "key=value".

#include "engine/io/stacks/stack.h"
#include "engine/io/text.h"

namespace tomoseg::stacks {

bool IsImageJ(std::string_view description);

/// `is_slice` says that the file is one of a folder's slices, whose description may be that of the
/// stack that it was cut from.
Stack ImageJStack(PagedFile file, std::string_view description, bool is_slice);

/// From "unit", "spacing", "finterval" and their like, which users of tifffile also write in JSON.
/// The distance between slices stays unknown unless it is stated.
Calibration ImageJCalibration(const Fields& fields, const PagedFile& file);

std::string ImageJDescription(const Shape& shape, const Calibration& calibration);

}  // namespace tomoseg::stacks
