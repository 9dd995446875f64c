#pragma once

#include <string>
#include <string_view>

#include "engine/core/legend.h"

namespace tomoseg {

/// A legend for formats that have no place of their own for one. It is one line of JSON in
/// printable ASCII, as in {"tomoseg_legend":{"1":{"colour":"#ff8000","name":"bone"}}}.
std::string EncodeLegend(const Legend& legend);

/// Empty if `text` is not a legend. What follows a NUL is ignored.
Legend DecodeLegend(std::string_view text);

/// Text from a header, which is taken for Latin-1 unless it is valid UTF-8.
std::string ToUtf8(std::string_view text);

/// From three numbers between 0 and 1, as in "1 0.5 0".
std::optional<Rgb> ParseColour(std::string_view fractions);
std::string FractionsOf(const Rgb& colour);

/// The label's own colour, or one that sets it apart from its neighbours.
Rgb ColourOf(Label label, const LabelStyle& style);

}  // namespace tomoseg
