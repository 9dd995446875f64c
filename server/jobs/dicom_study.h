#pragma once

#include <dcmtk/dcmdata/dcdeftag.h>

#include "engine/dicom/dicom_file.h"
#include "tomoseg/v1/pacs.pb.h"

namespace tomoseg {

/// What an instance's jobs are found by.
inline v1::Study StudyOf(const dicom::Attributes& dataset) {
  v1::Study study;
  study.set_uid(dataset.Utf8(DCM_StudyInstanceUID));
  study.set_accession_number(dataset.Utf8(DCM_AccessionNumber));
  return study;
}

}  // namespace tomoseg
