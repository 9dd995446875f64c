#pragma once

#include <string_view>

#include "engine/io/stacks/page.h"

namespace tomoseg::stacks {

/// The size of a pixel from TIFF's resolution. Nothing if the unit is no length, or the resolution
/// is that of a screen or a printer. A file with no `unit` is in millimetres.
Calibration FromResolution(std::array<double, 2> pixels_per_unit, std::string_view unit);

/// Zero unless `length` is positive and `unit` is a length or empty.
double InMillimetres(double length, std::string_view unit);
/// Zero unless `time` is positive and `unit` is a time or empty.
double InSeconds(double time, std::string_view unit);

/// A Geometry knows all of its spacings or none, so a note may tell what was dropped.
Geometry GeometryOf(const Calibration& calibration, const Shape& shape,
                    std::vector<std::string>& notes);

/// What a TIFF or PNG can hold of a volume's geometry. A spacing always has a unit.
Calibration CalibrationOf(const VolumeInfo& info);

/// The spacing along `axis` in the calibration's unit, free of the noise of converting it.
double SpacingInUnit(const Calibration& calibration, int axis);

}  // namespace tomoseg::stacks
