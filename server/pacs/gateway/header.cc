#include "server/pacs/gateway/header.h"

#include <dcmtk/dcmdata/dcdeftag.h>

#include <algorithm>
#include <array>

#include "engine/dicom/dicom_file.h"
#include "engine/dicom/instance.h"
#include "engine/dicom/own_objects.h"
#include "engine/dicom/series.h"
#include "server/jobs/dicom_study.h"

namespace tomoseg::pacs {

Header ReadHeader(const std::filesystem::path& path) {
  if (!std::filesystem::exists(path)) return {};
  const dicom::DicomFile file(path);
  const dicom::Attributes dataset = file.dataset();
  const dicom::Instance instance = dicom::ReadInstance({{.path = path}});
  Header header{.is_whole = file.is_whole()};
  // In a damaged file, the pixels that make it a slice may be what is missing.
  header.is_no_slice = dicom::IsOwnObject(dataset) || (file.is_whole() && instance.skip &&
                                                       instance.skip != SkipReason::kUnreadable);

  Arrival& arrival = header.arrival;
  arrival.series_uid = instance.series_uid;
  arrival.sop_instance_uid = instance.sop_instance_uid;
  arrival.study = StudyOf(dataset);
  arrival.traits = {instance.modality, instance.description,
                    std::max<int64_t>(std::ssize(instance.frames), 1)};
  for (const dicom::Frame& frame : instance.frames) {
    arrival.traits.thickness_mm = std::max(arrival.traits.thickness_mm, frame.thickness_mm);
  }
  return header;
}

bool HoldSameImage(const std::filesystem::path& first, const std::filesystem::path& second) {
  const dicom::DicomFile one(first);
  const dicom::DicomFile other(second);
  const std::array tags = {DCM_PatientName,     DCM_PatientID,    DCM_StudyInstanceUID,
                           DCM_AccessionNumber, DCM_PixelSpacing, DCM_ImageOrientationPatient};
  if (std::ranges::any_of(tags, [&](const DcmTagKey& tag) {
        return one.dataset().Utf8(tag) != other.dataset().Utf8(tag);
      })) {
    return false;
  }
  const dicom::Catalogue both = dicom::SortIntoSeries(
      {dicom::ReadInstance({{.path = first}, {0}}), dicom::ReadInstance({{.path = second}, {1}})});
  return std::ranges::count(both.skipped, SkipReason::kResent, &SkippedFile::reason) > 0;
}

}  // namespace tomoseg::pacs
