#include "engine/io/stacks/palette.h"

#include <algorithm>
#include <cstdlib>

#include "base/error.h"
#include "engine/io/legend_text.h"

namespace tomoseg::stacks {
namespace {

bool IsGrey(const Palette& palette) {
  return std::ranges::all_of(palette, [](const Rgb& c) { return c[0] == c[1] && c[1] == c[2]; });
}

/// Less the black entries that fill it up.
std::span<const Rgb> Unpadded(std::span<const Rgb> palette) {
  while (!palette.empty() && palette.back() == Rgb{}) palette = palette.first(palette.size() - 1);
  return palette;
}

bool KeepsOrder(const Palette& greys) {
  return std::ranges::is_sorted(Unpadded(greys)) || std::ranges::is_sorted(greys, std::greater());
}

bool Agree(const Palette& a, const Palette& b) {
  const size_t common = std::min(Unpadded(a).size(), Unpadded(b).size());
  return std::equal(a.begin(), a.begin() + common, b.begin());
}

}  // namespace

Palette PaletteOf(const Legend& legend) {
  Palette palette(256);
  for (int label = 1; label < std::ssize(palette); ++label) {
    palette[label] = ColourOf(label, legend.contains(label) ? legend.at(label) : LabelStyle());
  }
  return palette;
}

bool IsForLabels(const Palette& palette) {
  constexpr int kLargestStepOfRamp = 32;
  const auto jumps = [](const Rgb& a, const Rgb& b) {
    return !std::ranges::equal(a, b,
                               [](int x, int y) { return std::abs(x - y) <= kLargestStepOfRamp; });
  };
  return !IsGrey(palette) && std::ranges::adjacent_find(palette, jumps) != palette.end();
}

Colouring ColouringOf(std::span<const Page> pages) {
  std::vector<const Palette*> palettes;
  for (const Page& page : pages) {
    if (page.palette && (palettes.empty() || *page.palette != *palettes.back())) {
      palettes.push_back(page.palette.get());
    }
  }
  if (palettes.empty()) return {};
  const Palette& fullest =
      *std::ranges::max(palettes, {}, [](const Palette* each) { return Unpadded(*each).size(); });
  bool grey = pages.front().format.type == VoxelType::kUint8;
  for (const Palette* palette : palettes) {
    grey &= IsGrey(*palette);
    if ((IsForLabels(*palette) || IsForLabels(fullest)) && !Agree(*palette, fullest)) {
      throw Refusal("the slices have different palettes, so a value is not the same label in each");
    }
  }
  const bool alike = palettes.size() == 1 &&
                     std::ranges::all_of(pages, [](const Page& page) { return !!page.palette; });
  return {fullest, grey && !(alike && KeepsOrder(fullest))};
}

Legend LegendIn(std::string_view remarks) {
  const size_t start = remarks.find("{\"tomoseg_legend\"");
  if (start == std::string_view::npos) return {};
  remarks.remove_prefix(start);
  return DecodeLegend(remarks.substr(0, remarks.find('\n')));
}

}  // namespace tomoseg::stacks
