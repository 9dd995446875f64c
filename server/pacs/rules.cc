#include "server/pacs/rules.h"

#include <fmt/format.h>
#include <fnmatch.h>

#include <algorithm>

namespace tomoseg::pacs {
namespace {

bool Matches(const std::string& pattern, const std::string& text) {
  // Descriptions are full of brackets, so those stand for themselves.
  std::string escaped;
  for (const char c : pattern) {
    if (c == '[' || c == '\\') escaped += '\\';
    escaped += c;
  }
  return fnmatch(escaped.c_str(), text.c_str(), FNM_CASEFOLD) == 0;
}

const char* UnmetSetting(const Rule& rule, const SeriesTraits& series) {
  // Scanners write 3 mm as 3.0000001.
  constexpr double kRoundingMm = 1e-3;
  const auto describes = [&](const std::string& pattern) {
    return Matches(pattern, series.description);
  };
  if (series.modality != rule.modality) return "modality";
  if (std::ranges::none_of(rule.descriptions, describes)) return "description";
  if (std::ranges::any_of(rule.not_descriptions, describes)) return "not-description";
  if (series.slices < rule.min_slices) return "min-slices";
  if (series.slices > rule.max_slices) return "max-slices";
  if (series.thickness_mm <= 0) return nullptr;
  if (series.thickness_mm < rule.min_thickness_mm - kRoundingMm) return "min-thickness-mm";
  if (series.thickness_mm > rule.max_thickness_mm + kRoundingMm) return "max-thickness-mm";
  return nullptr;
}

}  // namespace

std::string WhyIgnored(std::span<const Rule> rules, const SeriesTraits& series) {
  std::vector<std::string> reasons;
  for (const Rule& rule : rules) {
    const char* setting = UnmetSetting(rule, series);
    if (setting == nullptr) return {};
    reasons.push_back(fmt::format("{} of rule {}", setting, reasons.size() + 1));
  }
  return fmt::format("it does not meet {}", fmt::join(reasons, ", "));
}

}  // namespace tomoseg::pacs
