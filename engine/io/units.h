#pragma once

#include <optional>
#include <string_view>

#include "engine/core/geometry.h"

namespace tomoseg {

struct LengthUnit {
  double millimetres = 1;
  /// The unit itself, or the one that results use in its place.
  Geometry::Unit nearest = Geometry::Unit::kUnstated;
};

/// From a symbol or a name as programs spell it: "µm", "um", "microns", "Angstrom".
std::optional<LengthUnit> ParseLengthUnit(std::string_view text);

/// In ASCII, as in "um"; empty for an unstated unit.
std::string_view SymbolOf(Geometry::Unit unit);

}  // namespace tomoseg
