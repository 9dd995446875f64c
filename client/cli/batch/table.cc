#include "client/cli/batch/table.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>

namespace tomoseg {
namespace {

/// With those that the legend lists and the result lacks.
std::map<uint32_t, v1::LabelFacts> LabelsOf(const v1::Report& report) {
  std::map<uint32_t, v1::LabelFacts> labels;
  for (const v1::LabelStyle& style : report.legend()) {
    if (style.label() == 0) continue;
    v1::LabelFacts& empty = labels[style.label()];
    empty.set_label(style.label());
    empty.set_name(style.name());
    if (!report.image().spacing_mm().empty()) empty.set_volume_mm3(0);
  }
  for (const v1::LabelFacts& facts : report.labels()) labels[facts.label()] = facts;
  return labels;
}

void AddLine(SheetWriter& sheet, const BatchRow& row, const Outcome& outcome,
             const v1::LabelFacts& label) {
  const auto add_if = [&](bool is_known, double number) {
    is_known ? sheet.AddNumber(number) : sheet.AddText("");
  };
  const v1::Report& report = outcome.report;
  const auto found =
      std::ranges::find(report.vertebrae(), label.label(), &v1::VertebraFacts::label);
  const v1::VertebraFacts& vertebra =
      found != report.vertebrae().end() ? *found : v1::VertebraFacts::default_instance();
  std::vector<std::string> warnings(report.warnings().begin(), report.warnings().end());
  warnings.insert(warnings.end(), vertebra.doubts().begin(), vertebra.doubts().end());
  if (vertebra.cut_by_scan()) warnings.emplace_back("the scan shows only a part of it");

  sheet.AddNumber(row.number);
  sheet.AddText(row.image);
  sheet.AddText(row.output);
  sheet.AddText(NameOf(outcome.kind));
  add_if(label.label() != 0, label.label());
  sheet.AddText(label.name());
  add_if(label.label() != 0, label.voxels());
  add_if(label.has_volume_mm3(), label.volume_mm3());
  add_if(label.has_estimated_dice(), label.estimated_dice());
  add_if(vertebra.has_marrow_hu(), vertebra.marrow_hu());
  sheet.AddText(outcome.message);
  sheet.AddText(fmt::to_string(fmt::join(warnings, "; ")));
  sheet.AddText(fmt::to_string(fmt::join(report.notes(), "; ")));
  sheet.AddText(report.job());
  for (const std::string& remark : row.remarks) sheet.AddText(remark);
  sheet.EndRow();
}

}  // namespace

const char* NameOf(Outcome::Kind kind) {
  constexpr std::array kNames = {"not run", "done", "skipped", "refused", "failed"};
  return kNames[static_cast<int>(kind)];
}

std::string TableOf(const BatchList& list, std::span<const Outcome> outcomes) {
  SheetWriter sheet(list.separator);
  Cells header = {"row",    "image",      "output",         "outcome",   "label",   "name",
                  "voxels", "volume_mm3", "estimated_dice", "marrow_hu", "message", "warnings",
                  "notes",  "job"};
  for (const std::string& own : list.remark_columns) {
    header.push_back(std::ranges::count(header, own) > 0 ? own + " (list)" : own);
  }
  for (const std::string& heading : header) sheet.AddText(heading);
  sheet.EndRow();
  for (size_t i = 0; i < outcomes.size(); ++i) {
    std::map<uint32_t, v1::LabelFacts> labels = LabelsOf(outcomes[i].report);
    if (labels.empty()) labels.try_emplace(0);
    for (const auto& [label, facts] : labels) AddLine(sheet, list.rows[i], outcomes[i], facts);
  }
  return sheet.text();
}

}  // namespace tomoseg
