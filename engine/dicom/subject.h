#pragma once

#include "engine/dicom/dicom_file.h"
#include "engine/dicom/item.h"

namespace tomoseg::dicom {

/// Copies the character set, the patient and the study, byte for byte. What an archive files an
/// object by (name, ids, accession number) is copied whatever it holds. Any other value is left out
/// if it is malformed, since it would make the object invalid.
void CopyPatientAndStudy(const Attributes& source, Item target);

}  // namespace tomoseg::dicom
