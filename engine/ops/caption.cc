#include "engine/ops/caption.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "engine/ops/text.h"

namespace tomoseg {
namespace {

constexpr int kMarginPixels = 12;
constexpr int kRowPixels = 2 * kTextLinePixels;
constexpr int kSwatchPixels = 14;
constexpr int kMostLegendRows = 8;
constexpr size_t kMostSentences = 6;
constexpr Rgb kTextColour = {215, 215, 220};
constexpr Rgb kWarningColour = {255, 140, 120};

struct Entry {
  Rgb colour;
  std::string text;
};

/// Adds rows to a picture from the top.
class Rows {
 public:
  explicit Rows(int width) : picture_{.width = width} {}

  int Width() const { return picture_.width - 2 * kMarginPixels; }

  void AddSentence(std::string_view sentence, Rgb colour) {
    for (const std::string& line : WrapText(sentence, Width())) {
      const int top = NewRow();
      DrawText(picture_, kMarginPixels, top, line, colour);
    }
  }

  void AddSentences(std::span<const std::string> sentences, std::string_view prefix, Rgb colour) {
    const size_t shown = sentences.size() > kMostSentences ? kMostSentences - 1 : sentences.size();
    for (const std::string& sentence : sentences.first(shown)) {
      AddSentence(std::string(prefix) + sentence, colour);
    }
    if (shown < sentences.size()) {
      AddSentence(fmt::format("and {} more in the report", sentences.size() - shown), colour);
    }
  }

  /// How many fit a row, in columns of one width.
  size_t Columns(std::span<const Entry> entries) const {
    return std::max(Width() / ColumnPixels(entries), 1);
  }

  void AddEntries(std::span<const Entry> entries) {
    const size_t columns = Columns(entries);
    const int column_pixels = ColumnPixels(entries);
    int top = 0;
    for (size_t i = 0; i < entries.size(); ++i) {
      if (i % columns == 0) top = NewRow();
      const int left = kMarginPixels + static_cast<int>(i % columns) * column_pixels;
      FillRectangle(picture_, left, top, kSwatchPixels, kSwatchPixels, entries[i].colour);
      DrawText(picture_, left + kSwatchPixels * 3 / 2, top, entries[i].text, kTextColour);
    }
  }

  Picture Take() { return std::move(picture_); }

 private:
  static int ColumnPixels(std::span<const Entry> entries) {
    int widest = 0;
    for (const Entry& entry : entries) widest = std::max(widest, TextWidth(entry.text));
    return widest + 3 * kSwatchPixels;
  }

  /// Returns its top.
  int NewRow() {
    picture_.height += kRowPixels;
    picture_.pixels.resize(static_cast<size_t>(picture_.width) * picture_.height, kBackdropColour);
    return picture_.height - kRowPixels;
  }

  Picture picture_;
};

Entry EntryOf(Label label, const PreviewCaption& caption) {
  const auto name = caption.names.find(label);
  std::string text = name != caption.names.end() ? name->second : std::to_string(label);
  if (const auto dice = caption.estimated_dice.find(label); dice != caption.estimated_dice.end()) {
    text += fmt::format(": {:.2f}", dice->second);
  }
  return {caption.ColourOf(label), text};
}

void AddLegend(Rows& rows, const PreviewCaption& caption, const LabelCensus& census) {
  std::vector<Label> labels;
  labels.reserve(census.by_label.size());
  for (const auto& [label, voxels] : census.by_label) labels.push_back(label);
  const auto entries = [&] {
    std::vector<Entry> list(labels.size());
    std::ranges::transform(labels, list.begin(), [&](Label l) { return EntryOf(l, caption); });
    return list;
  };
  const size_t room = rows.Columns(entries()) * kMostLegendRows;
  const bool has_estimates = !caption.estimated_dice.empty();
  if (labels.size() > room) {
    std::ranges::stable_sort(labels, {}, [&](Label label) {
      const auto dice = caption.estimated_dice.find(label);
      return std::pair(dice != caption.estimated_dice.end() ? dice->second : 1.0,
                       -census.by_label.at(label));
    });
    labels.resize(room);
    std::ranges::sort(labels);
    rows.AddSentence(
        fmt::format(
            fmt::runtime(has_estimates ? "The {} of {} labels with the lowest estimated Dice"
                                       : "The {} largest of {} labels"),
            room, census.by_label.size()),
        kTextColour);
  } else if (has_estimates) {
    rows.AddSentence("Labels and their estimated Dice", kTextColour);
  }
  rows.AddEntries(entries());
}

}  // namespace

Rgb LabelColour(Label label) {
  const double hue = (label - 1) * std::numbers::phi;
  Rgb colour;
  for (int channel = 0; channel < 3; ++channel) {
    const double phase = std::fmod(hue + 1 - channel / 3.0, 1);
    colour[channel] = 255 * (0.15 + 0.85 * std::clamp(std::abs(6 * phase - 3) - 1, 0.0, 1.0));
  }
  return colour;
}

Rgb PreviewCaption::ColourOf(Label label) const {
  const auto own = colours.find(label);
  return own != colours.end() ? own->second : LabelColour(label);
}

Picture DrawCaption(const PreviewCaption& caption, const LabelCensus& census, int width) {
  Rows rows(width);
  AddLegend(rows, caption, census);
  std::vector<Entry> marks;
  if (!caption.seeded_slices.empty()) marks.push_back({kSeededColour, "seeded slices"});
  if (!caption.suggested_slices.empty()) marks.push_back({kSuggestedColour, "suggested slices"});
  rows.AddEntries(marks);
  rows.AddSentences(caption.warnings, "Warning: ", kWarningColour);
  rows.AddSentences(caption.lines, "", kTextColour);
  return rows.Take();
}

}  // namespace tomoseg
