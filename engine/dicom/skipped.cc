#include "engine/dicom/skipped.h"

#include <fmt/format.h>

#include <map>
#include <vector>

namespace tomoseg {

std::string_view Describe(SkipReason reason) {
  switch (reason) {
    case SkipReason::kNotDicom:
      return "not DICOM";
    case SkipReason::kNestedZip:
      return "zip within a zip";
    case SkipReason::kNotAnImage:
      return "DICOM without an image";
    case SkipReason::kSegmentation:
      return "SEG";
    case SkipReason::kOtherModality:
      return "neither CT nor MR";
    case SkipReason::kScreenshot:
      return "screenshot or colour image";
    case SkipReason::kLocalizer:
      return "localizer";
    case SkipReason::kResent:
      return "resent instance";
    case SkipReason::kReplaced:
      return "damaged copy of a resent instance";
    case SkipReason::kUnreadable:
      break;
  }
  return "damaged or unsupported slice";
}

std::string Tally(std::span<const SkippedFile> files) {
  std::map<SkipReason, int64_t> counts;
  for (const SkippedFile& file : files) ++counts[file.reason];
  std::vector<std::string> parts;
  parts.reserve(counts.size());
  for (const auto& [reason, count] : counts) {
    parts.push_back(fmt::format("{} ({})", Describe(reason), count));
  }
  return fmt::to_string(fmt::join(parts, ", "));
}

}  // namespace tomoseg
