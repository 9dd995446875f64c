#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string_view>

#include "engine/dicom/item.h"
#include "engine/dicom/own_objects.h"
#include "engine/dicom/source_slices.h"

class DcmFileFormat;

namespace tomoseg::dicom {

/// The release that writes the objects.
extern const std::string_view kVersion;

/// An object that is being made. It starts with what all of ours share: the patient and study of
/// its source, the equipment, and a new series with new UIDs.
class NewObject {
 public:
  /// The last digit of its series' number.
  enum Kind { kSegmentation = 1, kMeasurements, kPicture, kNotice };

  /// `source` is any instance of the series that it is about. Refuses one that names no study.
  NewObject(Kind kind, const std::filesystem::path& source, const Heading& heading);
  ~NewObject();

  Item dataset() const;
  std::optional<int32_t> source_series_number() const { return source_series_number_; }
  /// Writes a file in explicit VR little endian.
  DicomObject Save(const std::filesystem::path& target) const;

 private:
  std::unique_ptr<DcmFileFormat> file_;
  std::optional<int32_t> source_series_number_;
  DicomObject identity_;
};

/// Adds each instance of `source` to a sequence of `series`, and names the series.
void ReferToSeries(const SourceSlices& source, Item series, const DcmTagKey& sequence);

}  // namespace tomoseg::dicom
