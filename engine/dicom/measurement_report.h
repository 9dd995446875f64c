#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "engine/dicom/own_objects.h"
#include "engine/dicom/segment.h"
#include "engine/dicom/source_slices.h"

namespace tomoseg {

/// What was measured in one segment.
struct SegmentMeasures {
  Segment segment;
  double volume_mm3 = 0;
  /// The mean within its marrow.
  std::optional<double> marrow_hu;
};

struct MeasurementReport {
  /// The SEG that was measured.
  DicomObject segmentation;
  /// For its segments 1, 2 and so on.
  std::vector<SegmentMeasures> segments;
  Algorithm algorithm;
  /// Sentences about the result as a whole.
  std::vector<std::string> comments;
};

/// Writes a Comprehensive SR that follows TID 1500, about a CT.
DicomObject WriteMeasurementReport(const MeasurementReport& report, const SourceSlices& source,
                                   const Heading& heading, const std::filesystem::path& target);

}  // namespace tomoseg
