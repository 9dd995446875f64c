#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "engine/core/geometry.h"
#include "engine/dicom/codecs.h"
#include "engine/dicom/dicom_file.h"
#include "engine/dicom/skipped.h"
#include "engine/io/archive.h"

namespace tomoseg::dicom {

/// The attributes that can order the frames at one position in time, the most trusted first.
enum Clock {
  kTemporalPosition,
  kCardiacPercent,
  kRespiratoryPercent,
  kCardiacDelayMs,
  kRespiratoryDelayMs,
  kAcquisitionTimeMs,
  kClockCount,
};

/// One plane of pixels. Vectors are in patient space.
struct Frame {
  /// The centre of the first pixel.
  Vec3 position_mm;
  /// From one column to the next, and from one row to the next.
  Vec3 column_step_mm, row_step_mm;
  /// Zero if unstated.
  double thickness_mm = 0;
  double slope = 1;
  double intercept = 0;
  std::optional<int> acquisition;
  std::array<std::optional<double>, kClockCount> times;

  Vec3 Normal() const {
    const Vec3 normal = Cross(column_step_mm, row_step_mm);
    return normal * (1 / Norm(normal));
  }
  double Rescale(double stored) const { return stored * slope + intercept; }
};

/// An inclusive range of stored values.
struct StoredRange {
  int32_t lowest = 0;
  int32_t highest = -1;
};

/// What one file's header says.
struct Instance {
  FileOrigin origin;
  std::filesystem::path path;
  /// Why the file is part of no volume. If it is set, the fields below may be unset.
  std::optional<SkipReason> skip;
  /// For kUnreadable, the message with which to refuse its series.
  std::string fault;

  /// Equal within a series, even one without a UID. Nothing if the file is too damaged to tell.
  /// It may identify a patient, as may `patient_id`, so both are only ever compared.
  std::optional<std::string> series_key;
  std::string patient_id;
  /// UIDs hold only digits and dots, with '?' for anything else. Anonymisers may leave them empty.
  std::string study_uid, series_uid, sop_class_uid, sop_instance_uid, frame_of_reference_uid;
  std::string modality;
  std::string description;

  PixelFormat format;
  StoredRange padding;
  bool may_be_lossy = false;
  /// Whether it is of a class that holds several frames, even if it has but one.
  bool is_multiframe = false;
  bool is_monochrome1 = false;
  /// For CT: whether the file gives a rescale, and names no unit but Hounsfield's.
  bool is_in_hounsfield = false;
  std::vector<Frame> frames;
};

/// One frame of an instance.
struct FrameRef {
  std::shared_ptr<const Instance> instance;
  int64_t index = 0;

  const Frame& operator*() const { return instance->frames[index]; }
  const Frame* operator->() const { return &**this; }
};

/// Refuses a format that is malformed, too large or in a transfer syntax that cannot be decoded.
PixelFormat ReadPixelFormat(const DicomFile& file);

/// Reads the header of any file. What is wrong with the file is recorded, not thrown. Thread-safe.
Instance ReadInstance(const UnpackedFile& source);

}  // namespace tomoseg::dicom
