#include "engine/dicom/subject.h"

#include <dcmtk/dcmdata/dcdeftag.h>
#include <dcmtk/dcmdata/dctag.h>
#include <dcmtk/dcmdata/dcvras.h>
#include <dcmtk/dcmdata/dcvrda.h>
#include <dcmtk/dcmdata/dcvrds.h>
#include <dcmtk/dcmdata/dcvrtm.h>

#include <algorithm>

namespace tomoseg::dicom {
namespace {

/// Whether text is one value of its representation. DCMTK's own checks know only ASCII and Latin-1.
bool IsSoundText(const std::string& value, const DcmVR& representation, bool has_character_set) {
  constexpr uint8_t kEscape = 0x1B;
  const auto is_extended = [](uint8_t byte) { return byte >= 0x80 || byte == kEscape; };
  const auto is_control = [](uint8_t byte) { return byte < 0x20 && byte != kEscape; };
  constexpr size_t kLongestName = 64;
  const bool is_name = representation.getEVR() == EVR_PN;
  if (value.size() > (is_name ? kLongestName : representation.getMaxValueLength())) return false;
  if (std::ranges::any_of(value, is_control)) return false;
  // A character of several bytes may hold those of any delimiter.
  if (std::ranges::any_of(value, is_extended)) return has_character_set;
  return value.find('\\') == std::string::npos && (!is_name || std::ranges::count(value, '^') < 5);
}

bool IsSound(const DcmTagKey& tag, const std::string& value, bool has_character_set) {
  if (tag == DCM_PatientSex) return value == "M" || value == "F" || value == "O";
  switch (const DcmVR representation = DcmTag(tag).getVR(); representation.getEVR()) {
    case EVR_AS:
      return DcmAgeString::checkStringValue(value, "1").good();
    case EVR_DA:
      return DcmDate::checkStringValue(value, "1").good();
    case EVR_DS:
      return DcmDecimalString::checkStringValue(value, "1").good();
    case EVR_TM:
      return DcmTime::checkStringValue(value, "1").good();
    default:
      return IsSoundText(value, representation, has_character_set);
  }
}

/// An authority that issues ids, as in PS3.3 Table 10-17.
void CopyIssuer(const Attributes& source, const DcmTagKey& sequence, Item target) {
  const Attributes issuer = source.FirstItem(sequence);
  const bool is_local = issuer.Has(DCM_LocalNamespaceEntityID);
  const bool is_universal =
      issuer.Has(DCM_UniversalEntityID) && issuer.Has(DCM_UniversalEntityIDType);
  if (!is_local && !is_universal) return;
  const Item item = target.Append(sequence);
  const auto copy = [&](const DcmTagKey& tag) { item.Set(tag, issuer.Verbatim(tag)); };
  if (is_local) copy(DCM_LocalNamespaceEntityID);
  if (is_universal) {
    copy(DCM_UniversalEntityID);
    copy(DCM_UniversalEntityIDType);
  }
}

}  // namespace

void CopyPatientAndStudy(const Attributes& source, Item target) {
  for (const DcmTagKey& tag :
       {DCM_PatientName, DCM_PatientID, DCM_StudyInstanceUID, DCM_AccessionNumber}) {
    target.Set(tag, source.Verbatim(tag));
  }
  for (const DcmTagKey& tag : {DCM_SpecificCharacterSet, DCM_IssuerOfPatientID}) {
    if (source.Has(tag)) target.Set(tag, source.Verbatim(tag));
  }
  CopyIssuer(source, DCM_IssuerOfPatientIDQualifiersSequence, target);
  CopyIssuer(source, DCM_IssuerOfAccessionNumberSequence, target);

  const auto sound = [&](const DcmTagKey& tag) {
    const std::string value = source.Verbatim(tag);
    return IsSound(tag, value, source.Has(DCM_SpecificCharacterSet)) ? value : "";
  };
  // These have to be present, if only empty.
  for (const DcmTagKey& tag : {DCM_PatientBirthDate, DCM_PatientSex, DCM_StudyDate, DCM_StudyTime,
                               DCM_StudyID, DCM_ReferringPhysicianName}) {
    target.Set(tag, sound(tag));
  }
  for (const DcmTagKey& tag :
       {DCM_StudyDescription, DCM_PatientAge, DCM_PatientSize, DCM_PatientWeight}) {
    if (const std::string value = sound(tag); !value.empty()) target.Set(tag, value);
  }
  if (source.Text(DCM_PatientIdentityRemoved) == "YES") {
    const std::string method = sound(DCM_DeidentificationMethod);
    target.Set(DCM_PatientIdentityRemoved, "YES")
        .Set(DCM_DeidentificationMethod, method.empty() ? "As in the source series" : method);
  }
}

}  // namespace tomoseg::dicom
