#pragma once

#include <string_view>

#include "engine/core/legend.h"
#include "engine/io/stacks/page.h"

namespace tomoseg::stacks {

/// A colour for each 8-bit label, whether `legend` lists it or not.
Palette PaletteOf(const Legend& legend);

/// Whether it sets labels apart, where a ramp such as ImageJ's "Fire" only tints grey values.
bool IsForLabels(const Palette& palette);

/// What the palettes of a stack's pages amount to.
struct Colouring {
  /// The fullest of them; empty if there are none.
  Palette palette;
  /// Whether the stored values mean nothing without the greys that each page gives them, as after
  /// a program has made each slice as small as it could.
  bool needs_greys = false;
};

/// Throws a Refusal if pages give one label different colours.
Colouring ColouringOf(std::span<const Page> pages);

/// The legend that we wrote as a line of `remarks`, or an empty one.
Legend LegendIn(std::string_view remarks);

}  // namespace tomoseg::stacks
