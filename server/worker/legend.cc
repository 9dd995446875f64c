#include "server/worker/legend.h"

#include <fmt/format.h>

#include "base/error.h"
#include "engine/io/legend_text.h"
#include "server/jobs/readings.h"

namespace tomoseg {
namespace {

constexpr const char* kLegend = "legend";

/// From "#rrggbb", which the server has checked.
Rgb ToRgb(const std::string& colour) {
  Rgb rgb;
  for (int i = 0; i < 3; ++i) rgb[i] = std::stoi(colour.substr(1 + 2 * i, 2), nullptr, 16);
  return rgb;
}

}  // namespace

void KeepLegend(Task& task, Legend legend, const v1::Reading& reading) {
  for (const v1::LabelStyle& given : reading.legend()) {
    LabelStyle& style = legend[given.label()];
    if (!given.name().empty()) style.name = given.name();
    if (!given.colour().empty()) style.colour = ToRgb(given.colour());
  }
  if (legend.contains(0) && legend[0] == LabelStyle()) legend.erase(0);
  // The round trip mends text that is not UTF-8, which no message may hold.
  task.scratch.SaveText(kLegend, EncodeLegend(legend));
  task.report.clear_legend();
  size_t bytes = 0;
  for (const auto& [label, style] : LegendOf(task)) {
    v1::LabelStyle& listed = *task.report.add_legend();
    listed.set_label(label);
    listed.set_name(style.name);
    if (style.colour) listed.set_colour(fmt::format("#{:02x}", fmt::join(*style.colour, "")));
    bytes += listed.ByteSizeLong();
  }
  if (bytes > kMaxLegendBytes) {
    task.report.clear_legend();
    throw Refusal(Refusal::Kind::kTooLarge, "the labels' names and colours take over 1 MiB");
  }
}

Legend LegendOf(const Task& task) {
  return task.scratch.Has(kLegend) ? DecodeLegend(task.scratch.LoadText(kLegend)) : Legend();
}

}  // namespace tomoseg
