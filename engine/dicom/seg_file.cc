#include "engine/dicom/seg_file.h"

#include <dcmtk/dcmdata/dcdeftag.h>
#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <set>

#include "base/error.h"
#include "engine/dicom/frame_attributes.h"
#include "engine/dicom/own_objects.h"

namespace tomoseg::dicom {
namespace {

[[noreturn]] void RefuseSeg(std::string_view fault) {
  throw Refusal(fmt::format("the SEG is malformed: {}", fault));
}

/// A value that is a whole number from 0 to 65,535.
std::optional<uint16_t> Word(const Attributes& item, const DcmTagKey& tag, int index = 0) {
  const double value = item.Number(tag, index).value_or(-1);
  if (value >= 0 && value <= UINT16_MAX) return static_cast<uint16_t>(value);
  return std::nullopt;
}

std::optional<Code> ReadCode(const Attributes& item) {
  Code code{item.Utf8(item.Has(DCM_CodeValue) ? DCM_CodeValue : DCM_LongCodeValue),
            item.Utf8(DCM_CodingSchemeDesignator), item.Utf8(DCM_CodeMeaning)};
  if (code.value.empty() || code.scheme.empty() || code.meaning.empty()) return std::nullopt;
  return code;
}

Segment ReadSegment(const Attributes& item, uint16_t number) {
  Segment segment{number, item.Utf8(DCM_SegmentLabel), item.Utf8(DCM_SegmentDescription)};
  const Attributes type = item.FirstItem(DCM_SegmentedPropertyTypeCodeSequence);
  segment.category = ReadCode(item.FirstItem(DCM_SegmentedPropertyCategoryCodeSequence))
                         .value_or(segment.category);
  segment.type = ReadCode(type).value_or(segment.type);
  segment.type_modifier = ReadCode(type.FirstItem(DCM_SegmentedPropertyTypeModifierCodeSequence));
  const auto colour = [&](int i) { return Word(item, DCM_RecommendedDisplayCIELabValue, i); };
  if (const auto l = colour(0), a = colour(1), b = colour(2); l && a && b) {
    segment.colour = {*l, *a, *b};
  }
  return segment;
}

}  // namespace

SegFile::SegFile(const std::filesystem::path& path) : file_(path) {
  if (!file_.is_whole() || !file_.has_pixels()) {
    throw Refusal("the SEG is damaged or cut short: send it again");
  }
  format_ = ReadPixelFormat(file_);
  const std::string type = dataset().Text(DCM_SegmentationType);
  const int bits = format_.bits_allocated;
  if (type == "FRACTIONAL" && bits == 8) {
    const int whole = Word(dataset(), DCM_MaximumFractionalValue).value_or(0);
    if (whole == 0) RefuseSeg("it is fractional and states no maximum");
    half_fraction_ = whole / 2.0;
  } else if (type == "LABELMAP" && (bits == 8 || bits == 16)) {
    background_ = dataset().Number(DCM_PixelPaddingValue).value_or(0);
  } else if (type != "BINARY" || (bits != 1 && bits != 8)) {
    throw Refusal("only binary and fractional SEGs and label maps are supported");
  }
  ReadSegments();
  ReadFrames(type == "LABELMAP");
  LocatePixels();
}

void SegFile::ReadSegments() {
  const bool is_ours = IsOwnObject(dataset());
  std::set<Label> labels;
  for (const Attributes& item : dataset().Items(DCM_SegmentSequence)) {
    const std::optional<uint16_t> number = Word(item, DCM_SegmentNumber);
    if (!number) RefuseSeg("a segment has no number");
    if (*number == 0 || *number == background_) continue;
    Segment segment = ReadSegment(item, *number);
    if (is_ours) segment.label = LabelInTrackingId(item.Text(DCM_TrackingID)).value_or(*number);
    if (!labels.insert(segment.label).second || !segments_.emplace(*number, segment).second) {
      RefuseSeg("two segments share a number");
    }
  }
}

void SegFile::ReadFrames(bool is_label_map) {
  const std::vector<FrameAttributes> all = FrameAttributes::Of(dataset());
  if (dataset().Number(DCM_NumberOfFrames).value_or(1) != all.size()) {
    RefuseSeg("it does not describe each of its frames");
  }
  for (const FrameAttributes& attributes : all) {
    planes_.push_back(attributes.Read());
    SegFrame& frame = frames_.emplace_back();
    if (!is_label_map) {
      const DcmTagKey tag = DCM_ReferencedSegmentNumber;
      frame.segment =
          Word(attributes.Holder(DCM_SegmentIdentificationSequence, tag), tag).value_or(0);
      if (!segments_.contains(frame.segment)) RefuseSeg("a frame belongs to none of its segments");
    }
    const Attributes source =
        attributes.Holder(DCM_DerivationImageSequence, DCM_SourceImageSequence)
            .FirstItem(DCM_SourceImageSequence);
    frame.source_uid = source.Text(DCM_ReferencedSOPInstanceUID);
    frame.source_frame = Word(source, DCM_ReferencedFrameNumber).value_or(1) - 1;
  }
  spacing_mm_ = all.front().Hint(DCM_PixelMeasuresSequence, DCM_SpacingBetweenSlices).value_or(0);
}

void SegFile::LocatePixels() {
  if (!is_packed()) return file_.LocateFrames(std::ssize(frames_), format_.FrameBytes());
  // Frames follow each other bit by bit. More bytes than that needs mean that each was padded.
  const int64_t bytes = (std::ssize(frames_) * format_.Count() + 7) / 8;
  file_.LocateFrames(1, bytes);
  if (format_.Count() % 8 != 0 && file_.pixel_bytes() > bytes + 1) {
    RefuseSeg("its frames are padded to whole bytes");
  }
}

bool SegFile::RefersTo(const std::string& series_uid) const {
  return std::ranges::any_of(
      dataset().Items(DCM_ReferencedSeriesSequence),
      [&](const Attributes& series) { return series.Text(DCM_SeriesInstanceUID) == series_uid; });
}

bool SegFile::BelongsTo(const SourceSlices& series) const {
  return series.frame_of_reference_uid.empty() || RefersTo(series.series_uid) ||
         dataset().Text(DCM_FrameOfReferenceUID) == series.frame_of_reference_uid;
}

std::vector<uint16_t> SegFile::Decode(int64_t frame) {
  const int segment = frames_[frame].segment;
  const int64_t count = format_.Count();
  std::vector<uint16_t> numbers(count);
  if (is_packed()) {
    const int64_t skip = frame * count % 8;
    const std::vector<std::byte> bytes = file_.ReadBytes(frame * count / 8, (skip + count + 7) / 8);
    for (int64_t byte = 0; byte < std::ssize(bytes); ++byte) {
      int64_t pixel = byte * 8 - skip;
      for (int bits = std::to_integer<int>(bytes[byte]); bits != 0; bits >>= 1, ++pixel) {
        if ((bits & 1) != 0 && pixel >= 0 && pixel < count) numbers[pixel] = segment;
      }
    }
    return numbers;
  }

  const Samples samples = Decompress(file_.ReadFrame(frame), format_);
  for (int64_t pixel = 0; pixel < count; ++pixel) {
    uint16_t value = 0;
    std::memcpy(&value, &samples.bytes[pixel * samples.sample_bytes],
                std::min(samples.sample_bytes, 2));
    if (value == 0 || value == background_ || value < half_fraction_.value_or(0)) continue;
    if (segment == 0 && !segments_.contains(value)) RefuseSeg("a pixel names no segment of it");
    numbers[pixel] = segment == 0 ? value : segment;
  }
  return numbers;
}

}  // namespace tomoseg::dicom
