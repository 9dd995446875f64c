#include "server/worker/segments.h"

#include <fmt/format.h>

#include <array>

#include "engine/dicom/own_objects.h"
#include "engine/ops/caption.h"
#include "engine/vertebra/spine.h"
#include "server/worker/dicom_inputs.h"
#include "server/worker/legend.h"

namespace tomoseg {
namespace {

/// SNOMED CT, from C1 to L5.
constexpr std::array<const char*, kL5> kLevelCodes = {
    "14806007", "39976000", "113205007", "5329002",  "36978003", "36054005",
    "87391001", "64864005", "53733008",  "1626008",  "73071006", "56401006",
    "45296009", "62487009", "11068009",  "82687006", "7610001",  "12989004",
    "23215003", "66794005", "14293000",  "36470004", "11994002", "49668003"};

Segment AnyVertebra(Label label, std::string name) {
  return {.label = label,
          .name = std::move(name),
          .category = {"91723000", "SCT", "Anatomical Structure"},
          .type = {"51282000", "SCT", "Vertebra"}};
}

}  // namespace

Segment SegmentOf(const v1::VertebraFacts& vertebra) {
  Segment segment = AnyVertebra(vertebra.label(), vertebra.name());
  if (segment.label >= kC1 && segment.label <= kL5) {
    segment.type = {kLevelCodes[segment.label - kC1], "SCT", vertebra.name() + " vertebra"};
  }
  std::vector<std::string> marks, sentences;
  if (segment.label > kL6) marks.emplace_back("level unknown");
  if (vertebra.doubtful()) {
    marks.emplace_back("doubtful");
    sentences.push_back(fmt::format("Doubtful: {}.", fmt::join(vertebra.doubts(), "; ")));
  }
  if (vertebra.cut_by_scan()) sentences.emplace_back("The scan shows only a part of it.");
  if (!marks.empty()) segment.name += fmt::format(" ({})", fmt::join(marks, ", "));
  segment.description = fmt::to_string(fmt::join(sentences, " "));
  return segment;
}

std::vector<Segment> SegmentsOf(const Task& task) {
  std::vector<Segment> segments;
  if (task.spec.has_vertebrae()) {
    for (const auto& vertebra : task.report.vertebrae()) segments.push_back(SegmentOf(vertebra));
    if (segments.empty()) segments.push_back(AnyVertebra(kFirstUnnamed, "No vertebra was found"));
  } else {
    std::map<Label, Segment> given = GivenSegments(task);
    Legend legend = LegendOf(task);
    legend.erase(0);
    for (const v1::LabelFacts& facts : task.report.labels()) legend.try_emplace(facts.label());
    for (const auto& [label, style] : legend) {
      Segment& segment = segments.emplace_back(given[label]);
      segment.label = label;
      segment.name = style.name;
      // A SEG's own colour is finer than sRGB, and so stays unless it was replaced.
      if (style.colour && (!segment.colour || ToRgb(*segment.colour) != style.colour)) {
        segment.colour = ToCieLab(*style.colour);
      }
      if (segment.name.empty()) segment.name = fmt::format("label {}", segment.label);
      segment.description.clear();  // It was about the given voxels.
    }
    if (segments.empty()) segments.push_back({1, "Nothing is labelled"});
  }
  for (Segment& segment : segments) {
    if (!segment.colour) segment.colour = ToCieLab(LabelColour(segment.label));
    segment.tracking_uid = dicom::NewUid();
  }
  return segments;
}

Algorithm AlgorithmOf(const Task& task) {
  if (task.spec.has_convert())
    return {fmt::format("unknown, converted by {}", dicom::kProductName)};
  const std::string& method = task.report.parameters().method();
  Code family = {"123101", "DCM", "Neighborhood Analysis"};
  if (task.spec.has_refine() || task.spec.has_track()) {
    family = {"123111", "DCM", "Deformable Models"};
  } else if (method == "network") {
    family = {"123110", "DCM", "Artificial Intelligence"};
  } else if (method == "carving") {
    family = {"123107", "DCM", "Cluster Analysis"};
  }
  return {fmt::format("{} {}", dicom::kProductName, method), family,
          task.spec.has_vertebrae() && task.spec.vertebrae().boxes().empty()};
}

}  // namespace tomoseg
