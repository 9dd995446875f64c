#include "server/worker/preview.h"

#include <fmt/format.h>

#include <algorithm>

#include "engine/io/png.h"
#include "engine/ops/preview.h"
#include "engine/seeds/slices.h"
#include "server/worker/legend.h"

namespace tomoseg {
namespace {

Slice ToSlice(const v1::SuggestedSlice& slice) {
  const auto axis = std::ranges::find(kAxisNames, slice.axis().front()) - kAxisNames.begin();
  return {static_cast<int>(axis), slice.time_point(), slice.index()};
}

/// Those in one time point, as if it were the whole image.
void KeepTimePoint(std::vector<Slice>& slices, int64_t time) {
  std::erase_if(slices, [&](const Slice& slice) { return slice.time != time; });
  for (Slice& slice : slices) slice.time = 0;
}

PreviewCaption CaptionOf(const Task& task, std::optional<int64_t> time) {
  const v1::Report& report = task.report;
  const Shape shape = task.scratch.InfoOf("image").shape;
  PreviewCaption caption{.warnings = {report.warnings().begin(), report.warnings().end()}};
  for (const auto& [label, style] : LegendOf(task)) {
    if (!style.name.empty()) caption.names[label] = style.name;
    if (style.colour) caption.colours[label] = *style.colour;
  }
  for (const v1::LabelFacts& label : report.labels()) {
    if (label.has_estimated_dice()) caption.estimated_dice[label.label()] = label.estimated_dice();
  }
  if (task.scratch.Has("slices")) caption.seeded_slices = task.scratch.LoadList<Slice>("slices");
  std::vector<std::string> suggested;
  for (const v1::SuggestedSlice& slice : report.suggested_slices()) {
    suggested.push_back(ToString(caption.suggested_slices.emplace_back(ToSlice(slice)), shape));
  }

  if (time) {
    KeepTimePoint(caption.seeded_slices, *time);
    KeepTimePoint(caption.suggested_slices, *time);
    caption.lines.push_back(fmt::format("Time point {}, of 0 to {}", *time, shape[kTimeAxis] - 1));
  }
  if (report.has_estimated_dice()) {
    caption.lines.push_back(fmt::format("Mean estimated Dice: {:.2f}", report.estimated_dice()));
  }
  if (!suggested.empty()) {
    caption.lines.push_back(fmt::format("Worth labelling next: {}", fmt::join(suggested, ", ")));
  }
  return caption;
}

}  // namespace

void WritePreview(Task& task, const VolumeView& image, GreyRange window, const VolumeView& labels,
                  const LabelCensus& census, std::optional<int64_t> time) {
  WritePng(task.AddOutput("preview"),
           DrawPreview(image, window, labels, census, CaptionOf(task, time)));
}

}  // namespace tomoseg
