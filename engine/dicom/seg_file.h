#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "engine/dicom/dicom_file.h"
#include "engine/dicom/instance.h"
#include "engine/dicom/segment.h"
#include "engine/dicom/source_slices.h"

namespace tomoseg::dicom {

/// What a frame of a SEG belongs to.
struct SegFrame {
  /// The number of its segment; or 0 in a label map, where each pixel has its own.
  int segment = 0;
  /// The image that it was derived from, if it says. Frames count from 0.
  std::string source_uid;
  int64_t source_frame = 0;
};

/// A parsed SEG: binary, fractional or a label map. Not thread-safe.
class SegFile {
 public:
  /// Refuses one that is damaged or contradicts itself.
  explicit SegFile(const std::filesystem::path& path);

  Attributes dataset() const { return file_.dataset(); }
  const PixelFormat& format() const { return format_; }
  bool is_fractional() const { return half_fraction_.has_value(); }
  /// By number. A segment's label is its number, unless the SEG is ours and gives another.
  const std::map<int, Segment>& segments() const { return segments_; }
  const std::vector<SegFrame>& frames() const { return frames_; }
  /// Where each of them lies.
  const std::vector<Frame>& planes() const { return planes_; }
  /// Between slices. Zero if unstated.
  double spacing_mm() const { return spacing_mm_; }
  bool RefersTo(const std::string& series_uid) const;
  /// Whether it refers to the series, or else shares its coordinates as far as can be told.
  bool BelongsTo(const SourceSlices& series) const;

  /// The segment number of each pixel of a frame, or 0. A fraction counts from one half up.
  std::vector<uint16_t> Decode(int64_t frame);

 private:
  void ReadSegments();
  void ReadFrames(bool is_label_map);
  void LocatePixels();
  bool is_packed() const { return format_.bits_allocated == 1 && format_.codec == Codec::kNone; }

  DicomFile file_;
  PixelFormat format_;
  std::optional<double> half_fraction_;
  /// The pixel value of a label map that stands for no segment, besides 0.
  double background_ = 0;
  std::map<int, Segment> segments_;
  std::vector<SegFrame> frames_;
  std::vector<Frame> planes_;
  double spacing_mm_ = 0;
};

}  // namespace tomoseg::dicom
