#include "engine/dicom/new_object.h"

#include <dcmtk/dcmdata/dcdeftag.h>
#include <dcmtk/dcmdata/dcfilefo.h>
#include <dcmtk/dcmdata/dcuid.h>
#include <fmt/chrono.h>

#include <algorithm>
#include <cmath>
#include <ctime>
#include <set>
#include <stdexcept>

#include "base/error.h"
#include "engine/dicom/subject.h"

namespace tomoseg::dicom {
namespace {

/// Results of series 3 are numbered from 3001, those that replace them from 3011, and so on.
int32_t SeriesNumber(NewObject::Kind kind, int32_t source_number, const Heading& heading) {
  constexpr int32_t kUnnumbered = 999;
  int32_t first =
      1000 * (source_number > 0 && source_number < 1'000'000 ? source_number : kUnnumbered);
  for (const DicomObject& earlier : heading.replaces) {
    first = std::max(first, earlier.series_number / 10 * 10 + 10);
  }
  return first + kind;
}

void RelateSeries(Item dataset, const Attributes& source, const Heading& heading) {
  if (const std::string uid = source.Text(DCM_SeriesInstanceUID); IsUid(uid)) {
    dataset.Append(DCM_RelatedSeriesSequence)
        .Set(DCM_StudyInstanceUID, source.Text(DCM_StudyInstanceUID))
        .Set(DCM_SeriesInstanceUID, uid)
        .SetEmpty(DCM_PurposeOfReferenceCodeSequence);
  }
  for (const DicomObject& earlier : heading.replaces) {
    dataset.Append(DCM_RelatedSeriesSequence)
        .Set(DCM_StudyInstanceUID, earlier.study_uid)
        .Set(DCM_SeriesInstanceUID, earlier.series_uid)
        .SetCode(DCM_PurposeOfReferenceCodeSequence, {"121360", "DCM", "Replaced report"});
  }
}

/// What is replaced comes before the title, whose end may be cut off.
std::string SeriesDescription(const Heading& heading) {
  if (heading.replaces.empty()) return fmt::format("{}: {}", kProductName, heading.title);
  return fmt::format("{}, {}: {}", kProductName, heading.Replacement(), heading.title);
}

}  // namespace

const std::string_view kVersion = TOMOSEG_VERSION;

NewObject::NewObject(Kind kind, const std::filesystem::path& source, const Heading& heading) {
  heading.Check();
  const DicomFile source_file(source);
  const Attributes from = source_file.dataset();
  if (const auto number = from.Number(DCM_SeriesNumber); number && std::abs(*number) <= INT32_MAX) {
    source_series_number_ = static_cast<int32_t>(*number);
  }
  identity_ = {kind == kSegmentation   ? UID_SegmentationStorage
               : kind == kMeasurements ? UID_ComprehensiveSRStorage
                                       : UID_SecondaryCaptureImageStorage,
               NewUid(), NewUid(), from.Text(DCM_StudyInstanceUID),
               SeriesNumber(kind, source_series_number_.value_or(0), heading)};
  if (!IsUid(identity_.study_uid) || !from.GoesBeyond(DCM_StudyInstanceUID)) {
    throw Refusal("the series names no study that a DICOM result could join");
  }

  file_ = std::make_unique<DcmFileFormat>();
  CopyPatientAndStudy(from, dataset());
  dataset()
      .Set(DCM_SOPClassUID, identity_.sop_class_uid)
      .Set(DCM_SOPInstanceUID, identity_.sop_instance_uid)
      .Set(DCM_SeriesInstanceUID, identity_.series_uid)
      .Set(DCM_SeriesNumber, identity_.series_number)
      .Set(DCM_InstanceNumber, 1)
      .Set(DCM_Modality, kind == kSegmentation   ? "SEG"
                         : kind == kMeasurements ? "SR"
                                                 : "OT")
      .SetText(DCM_SeriesDescription, SeriesDescription(heading))
      .Set(DCM_Manufacturer, kProductName)
      .Set(DCM_ManufacturerModelName, kProductName)
      .Set(DCM_DeviceSerialNumber, "0")
      .Set(DCM_SoftwareVersions, kVersion);
  const std::tm now = fmt::localtime(std::time(nullptr));
  for (const DcmTagKey& tag : {DCM_InstanceCreationDate, DCM_SeriesDate, DCM_ContentDate}) {
    dataset().Set(tag, fmt::format("{:%Y%m%d}", now));
  }
  for (const DcmTagKey& tag : {DCM_InstanceCreationTime, DCM_SeriesTime, DCM_ContentTime}) {
    dataset().Set(tag, fmt::format("{:%H%M%S}", now));
  }
  if (kind != kMeasurements) RelateSeries(dataset(), from, heading);  // A report has no such thing.
}

NewObject::~NewObject() = default;

Item NewObject::dataset() const { return Item(*file_->getDataset()); }

DicomObject NewObject::Save(const std::filesystem::path& target) const {
  const OFCondition status =
      file_->saveFile(target.c_str(), EXS_LittleEndianExplicit, EET_ExplicitLength);
  if (status.bad()) {
    throw std::runtime_error(fmt::format("a DICOM object cannot be written: {}", status.text()));
  }
  // DCMTK does not report a failure to write the last of its buffer.
  if (!DicomFile(target).is_whole()) throw std::runtime_error("a DICOM object was written in part");
  return identity_;
}

void ReferToSeries(const SourceSlices& source, Item series, const DcmTagKey& sequence) {
  series.Set(DCM_SeriesInstanceUID, source.series_uid);
  std::set<std::string_view> listed;
  for (const SourceSlice& slice : source.slices) {
    if (!listed.insert(slice.sop_instance_uid).second) continue;
    series.Append(sequence).Refer(slice.sop_class_uid, slice.sop_instance_uid);
  }
}

}  // namespace tomoseg::dicom
