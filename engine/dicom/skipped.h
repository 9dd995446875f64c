#pragma once

#include <span>
#include <string>
#include <string_view>

#include "engine/io/archive.h"

namespace tomoseg {

enum class SkipReason {
  kNotDicom,
  kNestedZip,
  kNotAnImage,
  kSegmentation,
  kOtherModality,
  kScreenshot,
  kLocalizer,
  kResent,
  kReplaced,
  /// Unlike the others, this one makes the file's series unusable.
  kUnreadable,
};

/// A file that is part of no volume.
struct SkippedFile {
  FileOrigin origin;
  SkipReason reason = SkipReason::kNotDicom;
};

/// A few words, such as "localizer".
std::string_view Describe(SkipReason reason);

/// Counts by reason, such as "not DICOM (2), localizer (1)".
std::string Tally(std::span<const SkippedFile> files);

}  // namespace tomoseg
