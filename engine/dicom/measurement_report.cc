// The templates are those of PS3.16.

#include "engine/dicom/measurement_report.h"

#include <dcmtk/dcmdata/dcdeftag.h>
#include <dcmtk/dcmdata/dcuid.h>
#include <fmt/format.h>

#include <cmath>

#include "engine/dicom/new_object.h"

namespace tomoseg {
namespace {

using dicom::Item;

constexpr const char* kContains = "CONTAINS";
constexpr const char* kModifier = "HAS CONCEPT MOD";
constexpr const char* kContext = "HAS OBS CONTEXT";
/// Stands for tomoseg as the observer, in every installation.
constexpr const char* kDeviceUid = "2.25.312630859434307852142399754264391200792";

Item AddNode(Item parent, const char* relationship, const char* type, const Code& name) {
  return parent.Append(DCM_ContentSequence)
      .Set(DCM_RelationshipType, relationship)
      .Set(DCM_ValueType, type)
      .SetCode(DCM_ConceptNameCodeSequence, name);
}

Item AddContainer(Item parent, const Code& name) {
  return AddNode(parent, kContains, "CONTAINER", name).Set(DCM_ContinuityOfContent, "SEPARATE");
}

void AddText(Item parent, const char* relationship, const Code& name, std::string_view text) {
  AddNode(parent, relationship, "TEXT", name).SetText(DCM_TextValue, std::string(text));
}

void AddCode(Item parent, const char* relationship, const Code& name, const Code& value) {
  AddNode(parent, relationship, "CODE", name).SetCode(DCM_ConceptCodeSequence, value);
}

void AddUid(Item parent, const char* relationship, const Code& name, std::string_view uid) {
  AddNode(parent, relationship, "UIDREF", name).Set(DCM_UID, uid);
}

void AddComment(Item parent, std::string_view text) {
  AddText(parent, kContains, {"121106", "DCM", "Comment"}, text);
}

void AddSite(Item parent, const Code& site) {
  AddCode(parent, kModifier, {"363698007", "SCT", "Finding Site"}, site);
}

/// TID 300, to one decimal.
Item AddMeasurement(Item group, const Code& name, double value, const Code& unit) {
  const Item node = AddNode(group, kContains, "NUM", name);
  node.Append(DCM_MeasuredValueSequence)
      .SetDecimals(DCM_NumericValue, {std::round(value * 10) / 10})
      .SetCode(DCM_MeasurementUnitsCodeSequence, unit);
  return node;
}

void FollowTemplate(Item container, const char* id) {
  container.Append(DCM_ContentTemplateSequence)
      .Set(DCM_MappingResource, "DCMR")
      .Set(DCM_TemplateIdentifier, id);
}

/// TID 1411.
void AddGroup(Item measurements, const SegmentMeasures& measures, int64_t number,
              const DicomObject& segmentation, const SourceSlices& source) {
  const Segment& segment = measures.segment;
  const Item group = AddContainer(measurements, {"125007", "DCM", "Measurement Group"});
  FollowTemplate(group, "1411");
  AddText(group, kContext, {"112039", "DCM", "Tracking Identifier"}, TrackingIdOf(segment));
  AddUid(group, kContext, {"112040", "DCM", "Tracking Unique Identifier"}, segment.tracking_uid);
  AddCode(group, kContains, {"276214006", "SCT", "Finding category"}, segment.category);
  AddCode(group, kContains, {"121071", "DCM", "Finding"}, segment.type);
  AddNode(group, kContains, "IMAGE", {"121191", "DCM", "Referenced Segment"})
      .Append(DCM_ReferencedSOPSequence)
      .Refer(segmentation.sop_class_uid, segmentation.sop_instance_uid)
      .Set(DCM_ReferencedSegmentNumber, number);
  AddUid(group, kContains, {"121232", "DCM", "Source series for segmentation"}, source.series_uid);
  AddSite(group, segment.type);

  const Item volume = AddMeasurement(group, {"118565006", "SCT", "Volume"}, measures.volume_mm3,
                                     {"mm3", "UCUM", "cubic millimeter"});
  AddCode(volume, kModifier, {"370129005", "SCT", "Measurement Method"},
          {"126030", "DCM", "Sum of segmented voxel method for volume"});
  if (measures.marrow_hu) {
    const Item marrow =
        AddMeasurement(group, {"112031", "DCM", "Attenuation Coefficient"}, *measures.marrow_hu,
                       {"[hnsf'U]", "UCUM", "Hounsfield unit"});
    AddCode(marrow, kModifier, {"121401", "DCM", "Derivation"}, {"373098007", "SCT", "Mean"});
    AddSite(marrow, {"14016003", "SCT", "Bone Marrow"});
  }
  if (!segment.description.empty()) AddComment(group, segment.description);
}

/// TID 1500.
void AddContent(Item root, const MeasurementReport& report, const SourceSlices& source,
                const Heading& heading) {
  root.Set(DCM_ValueType, "CONTAINER")
      .SetCode(DCM_ConceptNameCodeSequence, {"126000", "DCM", "Imaging Measurement Report"})
      .Set(DCM_ContinuityOfContent, "SEPARATE");
  FollowTemplate(root, "1500");
  AddCode(root, kModifier, {"121049", "DCM", "Language of Content Item and Descendants"},
          {"en", "RFC5646", "English"});
  AddCode(root, kContext, {"121005", "DCM", "Observer Type"}, {"121007", "DCM", "Device"});
  AddUid(root, kContext, {"121012", "DCM", "Device Observer UID"}, kDeviceUid);
  AddText(root, kContext, {"121013", "DCM", "Device Observer Name"}, dicom::kProductName);
  AddCode(root, kModifier, {"121058", "DCM", "Procedure reported"},
          {"25045-6", "LN", "CT unspecified body region"});

  const Item measurements = AddContainer(root, {"126010", "DCM", "Imaging Measurements"});
  AddText(measurements, kModifier, {"111001", "DCM", "Algorithm Name"}, report.algorithm.name);
  AddText(measurements, kModifier, {"111003", "DCM", "Algorithm Version"}, dicom::kVersion);
  for (int64_t number = 1; const SegmentMeasures& measures : report.segments) {
    AddGroup(measurements, measures, number++, report.segmentation, source);
  }

  const Item comments = AddContainer(root, {"C0034375", "UMLS", "Qualitative Evaluations"});
  if (!heading.replaces.empty()) {
    AddComment(comments, fmt::format("This report {}.", heading.Replacement()));
  }
  for (const std::string& comment : report.comments) AddComment(comments, comment);
  AddComment(comments, kResearchOnly);
}

/// Adds the series of `object` to `study`, as the Hierarchical SOP Instance Reference Macro has it.
void ReferTo(const DicomObject& object, Item study) {
  study.Set(DCM_StudyInstanceUID, object.study_uid)
      .Append(DCM_ReferencedSeriesSequence)
      .Set(DCM_SeriesInstanceUID, object.series_uid)
      .Append(DCM_ReferencedSOPSequence)
      .Refer(object.sop_class_uid, object.sop_instance_uid);
}

}  // namespace

DicomObject WriteMeasurementReport(const MeasurementReport& report, const SourceSlices& source,
                                   const Heading& heading, const std::filesystem::path& target) {
  const dicom::NewObject object(dicom::NewObject::kMeasurements, source.first_file, heading);
  const Item dataset = object.dataset();
  dataset.Set(DCM_CompletionFlag, "COMPLETE")
      .Set(DCM_VerificationFlag, "UNVERIFIED")
      .SetEmpty(DCM_PerformedProcedureCodeSequence)
      .SetEmpty(DCM_ReferencedPerformedProcedureStepSequence);
  const Item evidence = dataset.Append(DCM_CurrentRequestedProcedureEvidenceSequence);
  dicom::ReferToSeries(source, evidence.Append(DCM_ReferencedSeriesSequence),
                       DCM_ReferencedSOPSequence);
  ReferTo(report.segmentation, evidence);
  for (const DicomObject& earlier : heading.replaces) {
    if (earlier.sop_class_uid != UID_ComprehensiveSRStorage) continue;
    ReferTo(earlier, dataset.Append(DCM_PredecessorDocumentsSequence));
  }
  AddContent(dataset, report, source, heading);
  return object.Save(target);
}

}  // namespace tomoseg
