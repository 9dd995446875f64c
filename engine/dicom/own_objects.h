#pragma once

// The DICOM objects that tomoseg writes, and how to tell them from all others.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/uid.h"
#include "engine/dicom/dicom_file.h"

namespace tomoseg {

/// An object of ours. Each is the only one in its series.
struct DicomObject {
  std::string sop_class_uid, sop_instance_uid, series_uid, study_uid;
  int32_t series_number = 0;
};

/// What a list of a study's series shows of a new object.
struct Heading {
  /// Such as "vertebrae".
  std::string title;
  /// The objects of an earlier result.
  std::vector<DicomObject> replaces;

  /// Refuses replaced objects that cannot be referred to.
  void Check() const;
  /// Such as "replaces series 3001-3003", or empty.
  std::string Replacement() const;
};

/// Every result says this.
inline constexpr std::string_view kResearchOnly =
    "For research only. Not a certified medical device.";

namespace dicom {

/// The Manufacturer of our objects, and the name of their algorithm.
inline constexpr std::string_view kProductName = "tomoseg";

/// A UID under 2.25 whose UUID (version 8, RFC 9562) has 90 random bits and 32 that mark it as
/// ours.
std::string NewUid();

/// Whether NewUid made `uid`, as it does the series' and instance's UID of each of our objects.
bool IsOwnUid(std::string_view uid);

/// Whether the object is ours: by its UIDs, or by its Manufacturer if an archive has changed those.
bool IsOwnObject(const Attributes& dataset);

}  // namespace dicom
}  // namespace tomoseg
