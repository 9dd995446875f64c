#include "engine/dicom/instance.h"

#include <dcmtk/dcmdata/dcdeftag.h>
#include <dcmtk/dcmdata/dcuid.h>
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <string_view>

#include "base/error.h"
#include "engine/dicom/frame_attributes.h"
#include "engine/dicom/signature.h"

namespace tomoseg::dicom {
namespace {

constexpr std::string_view kLabelMapStorage = "1.2.840.10008.5.1.4.1.1.66.7";

struct TransferSyntax {
  std::string_view uid;
  Codec codec;
  bool may_be_lossy;
};

constexpr auto kTransferSyntaxes = std::to_array<TransferSyntax>({
    {"", Codec::kNone, false},  // A bare dataset.
    {UID_LittleEndianImplicitTransferSyntax, Codec::kNone, false},
    {UID_LittleEndianExplicitTransferSyntax, Codec::kNone, false},
    {UID_BigEndianExplicitTransferSyntax, Codec::kNone, false},
    {UID_DeflatedExplicitVRLittleEndianTransferSyntax, Codec::kNone, false},
    {UID_RLELosslessTransferSyntax, Codec::kRle, false},
    {UID_JPEGProcess1TransferSyntax, Codec::kJpeg, true},
    {UID_JPEGProcess2_4TransferSyntax, Codec::kJpeg, true},
    {UID_JPEGProcess14TransferSyntax, Codec::kJpeg, false},
    {UID_JPEGProcess14SV1TransferSyntax, Codec::kJpeg, false},
    {UID_JPEGLSLosslessTransferSyntax, Codec::kJpegLs, false},
    {UID_JPEGLSLossyTransferSyntax, Codec::kJpegLs, true},
    {UID_JPEG2000LosslessOnlyTransferSyntax, Codec::kJpeg2000, false},
    {UID_JPEG2000TransferSyntax, Codec::kJpeg2000, true},
    {"1.2.840.10008.1.2.4.201", Codec::kJpeg2000, false},  // HTJ2K is newer than DCMTK 3.6.7.
    {"1.2.840.10008.1.2.4.202", Codec::kJpeg2000, false},
    {"1.2.840.10008.1.2.4.203", Codec::kJpeg2000, true},
});

/// Whether a file of this SOP class is meant to be a slice. An unknown class has to be feared so.
bool MayBeScan(std::string_view sop_class_uid) {
  constexpr auto kScanClasses = std::to_array<std::string_view>(
      {"", UID_CTImageStorage, UID_EnhancedCTImageStorage,
       UID_LegacyConvertedEnhancedCTImageStorage, UID_MRImageStorage, UID_EnhancedMRImageStorage,
       UID_LegacyConvertedEnhancedMRImageStorage});
  return std::ranges::count(kScanClasses, sop_class_uid) > 0;
}

/// Empty unless the value is whole, and safe to show whatever the file holds.
std::string Uid(const Attributes& attributes, const DcmTagKey& tag) {
  constexpr size_t kLongestUid = 64;
  if (!attributes.GoesBeyond(tag)) return {};
  std::string uid = attributes.Text(tag);
  if (uid.size() > kLongestUid) uid = uid.substr(0, kLongestUid - 1) + '?';
  std::ranges::replace_if(uid, [](char c) { return c != '.' && (c < '0' || c > '9'); }, '?');
  return uid;
}

bool HasImageType(const Attributes& dataset, std::string_view value) {
  return dataset.Text(DCM_ImageType).find(value) != std::string::npos;
}

int Integer(const Attributes& dataset, const DcmTagKey& tag, int lowest, int highest,
            std::optional<int> otherwise = std::nullopt) {
  const double value = dataset.Number(tag).value_or(otherwise.value_or(lowest - 1));
  if (std::isnan(value) || value < lowest || value > highest) RefuseDamaged();
  return static_cast<int>(value);
}

void ReadIdentity(const DicomFile& file, Instance& instance) {
  const Attributes dataset = file.dataset();
  instance.sop_class_uid = Uid(dataset, DCM_SOPClassUID);
  if (instance.sop_class_uid.empty()) {
    instance.sop_class_uid = Uid(file.meta(), DCM_MediaStorageSOPClassUID);
  }
  instance.sop_instance_uid = Uid(dataset, DCM_SOPInstanceUID);
  if (!dataset.GoesBeyond(DCM_SeriesNumber)) return;
  instance.study_uid = Uid(dataset, DCM_StudyInstanceUID);
  instance.series_uid = Uid(dataset, DCM_SeriesInstanceUID);
  instance.frame_of_reference_uid = Uid(dataset, DCM_FrameOfReferenceUID);
  instance.patient_id = dataset.Text(DCM_PatientID);
  instance.modality = dataset.Utf8(DCM_Modality);
  instance.description = dataset.Utf8(DCM_SeriesDescription);
  instance.series_key = dataset.Text(DCM_SeriesInstanceUID);
  if (instance.series_key->empty()) {
    instance.series_key = fmt::format("{} {} {}", dataset.Text(DCM_StudyInstanceUID),
                                      dataset.Text(DCM_SeriesNumber), instance.description);
  }
}

/// Why a file was never meant to be part of a CT or MR volume, if so.
std::optional<SkipReason> ReasonToSkip(const DicomFile& file, const Instance& instance) {
  const Attributes dataset = file.dataset();
  if (instance.sop_class_uid == UID_SegmentationStorage ||
      instance.sop_class_uid == kLabelMapStorage) {
    return SkipReason::kSegmentation;
  }
  const bool may_be_scan = MayBeScan(instance.sop_class_uid);
  const bool is_image = may_be_scan || instance.sop_class_uid == UID_SecondaryCaptureImageStorage;
  if (!file.has_pixels() && !is_image) return SkipReason::kNotAnImage;
  if (HasImageType(dataset, "LOCALIZER")) return SkipReason::kLocalizer;
  if (!file.has_pixels()) return std::nullopt;
  if (instance.modality != "CT" && instance.modality != "MR") {
    const bool lacks_modality = may_be_scan && instance.modality.empty();
    if (lacks_modality) throw Refusal("a slice does not state its modality");
    return SkipReason::kOtherModality;
  }
  const bool is_placed =
      dataset.Has(DCM_ImagePositionPatient) || dataset.Has(DCM_PerFrameFunctionalGroupsSequence);
  const bool is_colour = dataset.Number(DCM_SamplesPerPixel) == 3 ||
                         dataset.Text(DCM_PhotometricInterpretation) == "PALETTE COLOR";
  if (is_colour || (!is_placed && (!may_be_scan || HasImageType(dataset, "SECONDARY")))) {
    return SkipReason::kScreenshot;
  }
  return std::nullopt;
}

const TransferSyntax& SyntaxOf(const DicomFile& file) {
  const std::string uid = file.meta().Text(DCM_TransferSyntaxUID);
  const auto syntax = std::ranges::find(kTransferSyntaxes, uid, &TransferSyntax::uid);
  if (syntax == kTransferSyntaxes.end()) {
    throw Refusal("a slice's transfer syntax is not supported: send the series uncompressed");
  }
  return *syntax;
}

StoredRange ReadPadding(const Attributes& dataset, const Instance& instance) {
  if (!dataset.Has(DCM_PixelPaddingValue)) return {};
  const auto stored = [&](const DcmTagKey& tag) -> int32_t {
    // Writers confuse US and SS, so only the sixteen bits count.
    const int bits = Integer(dataset, tag, INT16_MIN, UINT16_MAX);
    return instance.format.is_signed ? static_cast<int16_t>(bits) : static_cast<uint16_t>(bits);
  };
  const int32_t value = stored(DCM_PixelPaddingValue);
  const int32_t limit =
      dataset.Has(DCM_PixelPaddingRangeLimit) ? stored(DCM_PixelPaddingRangeLimit) : value;
  if (instance.modality == "CT") {
    // Some files declare a padding that tissue also has, and blanking it would punch holes.
    constexpr double kLeastTissueHu = -999;
    constexpr double kMostTissueHu = 3071;
    for (const Frame& frame : instance.frames) {
      const auto [low_hu, high_hu] = std::minmax({frame.Rescale(value), frame.Rescale(limit)});
      if (high_hu >= kLeastTissueHu && low_hu <= kMostTissueHu) return {};
    }
  }
  return {std::min(value, limit), std::max(value, limit)};
}

void ReadImage(DicomFile& file, Instance& instance) {
  const Attributes dataset = file.dataset();
  if (!file.is_whole() || !file.has_pixels()) RefuseDamaged();
  if (HasImageType(dataset, "MOSAIC")) throw Refusal("mosaic images are not supported");
  if (dataset.Has(DCM_ModalityLUTSequence)) {
    throw Refusal("slices with a modality lookup table in place of a rescale are not supported");
  }
  instance.format = ReadPixelFormat(file);
  if (instance.format.bits_allocated != 8 && instance.format.bits_allocated != 16) {
    throw Refusal("only slices of 8 or 16 bits a pixel are supported");
  }
  instance.may_be_lossy =
      SyntaxOf(file).may_be_lossy || dataset.Number(DCM_LossyImageCompression) == 1;
  instance.is_monochrome1 = dataset.Text(DCM_PhotometricInterpretation) == "MONOCHROME1";
  instance.is_multiframe = dataset.Has(DCM_PerFrameFunctionalGroupsSequence);
  const int frames = Integer(dataset, DCM_NumberOfFrames, 1, 1 << 24, 1);
  file.LocateFrames(frames, instance.format.FrameBytes());

  const std::vector<FrameAttributes> attributes = FrameAttributes::Of(dataset);
  if (std::ssize(attributes) != frames) {
    throw Refusal("a multi-frame image does not give each frame's position");
  }
  for (const FrameAttributes& frame : attributes) instance.frames.push_back(frame.Read());
  instance.is_in_hounsfield = std::ranges::all_of(attributes, &FrameAttributes::IsInHounsfield);
  instance.padding = ReadPadding(dataset, instance);
}

}  // namespace

PixelFormat ReadPixelFormat(const DicomFile& file) {
  const Attributes dataset = file.dataset();
  PixelFormat format{SyntaxOf(file).codec};
  format.columns = Integer(dataset, DCM_Columns, 1, UINT16_MAX);
  format.rows = Integer(dataset, DCM_Rows, 1, UINT16_MAX);
  format.bits_allocated = Integer(dataset, DCM_BitsAllocated, 1, 64);
  format.bits_stored = Integer(dataset, DCM_BitsStored, 1, format.bits_allocated);
  format.high_bit = Integer(dataset, DCM_HighBit, format.bits_stored - 1, format.bits_allocated - 1,
                            format.bits_stored - 1);
  format.is_signed = Integer(dataset, DCM_PixelRepresentation, 0, 1) == 1;
  constexpr int64_t kMostPixels = int64_t{8192} * 8192;
  if (format.Count() > kMostPixels) throw Refusal("a slice has more pixels than 8192 x 8192");
  return format;
}

Instance ReadInstance(const UnpackedFile& source) {
  Instance instance{source.origin, source.path};
  if (const Signature signature = SignatureOf(source.path); signature != Signature::kDicom) {
    instance.skip = signature == Signature::kZip ? SkipReason::kNestedZip : SkipReason::kNotDicom;
    return instance;
  }
  DicomFile file(source.path);
  ReadIdentity(file, instance);
  try {
    instance.skip = ReasonToSkip(file, instance);
    if (!instance.skip) ReadImage(file, instance);
  } catch (const Refusal& refusal) {
    instance.skip = SkipReason::kUnreadable;
    instance.fault = refusal.what();
  }
  return instance;
}

}  // namespace tomoseg::dicom
