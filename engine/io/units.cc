#include "engine/io/units.h"

#include <algorithm>

#include "engine/io/legend_text.h"
#include "engine/io/text.h"

namespace tomoseg {

std::optional<LengthUnit> ParseLengthUnit(std::string_view text) {
  using enum Geometry::Unit;
  struct Spellings {
    LengthUnit unit;
    std::vector<std::string_view> names;
  };
  // Unicode has two micros and two angstroms.
  static const std::vector<Spellings> kUnits = {
      {{1e3, kMetre}, {"m", "meter", "metre"}},
      {{25.4, kMillimetre}, {"in", "inch", "inche"}},
      {{10, kMillimetre}, {"cm", "centimeter", "centimetre"}},
      {{1, kMillimetre}, {"mm", "millimeter", "millimetre"}},
      {{1e-3, kMicrometre}, {"um", "\u00b5m", "\u03bcm", "micron", "micrometer", "micrometre"}},
      {{1e-6, kNanometre}, {"nm", "nanometer", "nanometre"}},
      {{1e-7, kNanometre}, {"a", "\u00c5", "\u212b", "angstrom", "\u00c5ngstr\u00f6m"}},
      {{1e-9, kNanometre}, {"pm", "picometer", "picometre"}},
  };
  std::string name = Lowercase(ToUtf8(Trimmed(text)));
  if (name.size() > 4 && name.ends_with('s')) name.pop_back();
  for (const auto& [unit, names] : kUnits) {
    if (std::ranges::count(names, name) > 0) return unit;
  }
  return std::nullopt;
}

std::string_view SymbolOf(Geometry::Unit unit) {
  constexpr std::array kSymbols = {"", "m", "mm", "um", "nm"};
  return kSymbols[static_cast<int>(unit)];
}

}  // namespace tomoseg
