#pragma once

#include <cstdint>
#include <limits>
#include <span>
#include <string>
#include <vector>

namespace tomoseg::pacs {

/// Describes series that are to be segmented.
struct Rule {
  std::string modality = "CT";
  /// Patterns with * and ?, for the whole description in any case. One of the first must match,
  /// and none of the second.
  std::vector<std::string> descriptions = {"*"};
  std::vector<std::string> not_descriptions;
  /// The default leaves out scouts and bolus tracking.
  int64_t min_slices = 20;
  int64_t max_slices = std::numeric_limits<int64_t>::max();
  double min_thickness_mm = 0;
  double max_thickness_mm = std::numeric_limits<double>::infinity();
};

struct SeriesTraits {
  std::string modality;
  std::string description;
  int64_t slices = 0;
  /// Of its thickest slice. Zero if that is unstated, which every rule allows.
  double thickness_mm = 0;
};

/// Empty if some rule chooses the series. Otherwise it names the setting of each rule that does
/// not, and quotes nothing from the series.
std::string WhyIgnored(std::span<const Rule> rules, const SeriesTraits& series);

}  // namespace tomoseg::pacs
