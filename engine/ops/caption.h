#pragma once

#include <map>
#include <string>
#include <vector>

#include "engine/core/picture.h"
#include "engine/core/slice.h"
#include "engine/ops/label_census.h"

namespace tomoseg {

inline constexpr Rgb kBackdropColour = {32, 32, 40};
inline constexpr Rgb kSeededColour = {235, 235, 235};
inline constexpr Rgb kSuggestedColour = {255, 190, 40};

/// What a preview says beside its views. Any part may be empty.
struct PreviewCaption {
  /// For the legend, in place of a label's number.
  std::map<Label, std::string> names;
  /// In place of LabelColour.
  std::map<Label, Rgb> colours;
  /// For the legend.
  std::map<Label, double> estimated_dice;
  /// Marked at the edges of the views that cut across them.
  std::vector<Slice> seeded_slices;
  std::vector<Slice> suggested_slices;
  /// Sentences below the legend. Warnings come first, and stand out.
  std::vector<std::string> warnings;
  std::vector<std::string> lines;

  Rgb ColourOf(Label label) const;
};

/// Hues a golden angle apart, so that labels with near values differ most.
Rgb LabelColour(Label label);

/// A panel `width` pixels wide with a legend and the caption's text. Of very many labels it lists
/// those with the lowest estimates, or else the largest; long lists of sentences are cut short too.
Picture DrawCaption(const PreviewCaption& caption, const LabelCensus& census, int width);

}  // namespace tomoseg
