// The Segmentation IOD, PS3.3 A.51. DCMTK's own dcmseg is not used: it misplaces the bits of frames
// whose size is no multiple of 8.

#include "engine/dicom/seg_writer.h"

#include <dcmtk/dcmdata/dcdeftag.h>
#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <stdexcept>
#include <vector>

#include "base/error.h"
#include "engine/dicom/new_object.h"
#include "engine/dicom/seg_layout.h"

namespace tomoseg {
namespace {

using dicom::Item;

/// Consecutive pixels of one label.
struct Run {
  uint32_t first, count;
};

/// The frames of one segment, by the index of their source slice.
using SegmentFrames = std::map<int64_t, std::vector<Run>>;

/// `labels` lie on the source slices. Every segment gets a frame, if only an empty one.
std::vector<SegmentFrames> FindFrames(const VolumeView& labels, std::span<const Segment> segments) {
  std::vector<SegmentFrames> frames(segments.size());
  std::vector<SegmentFrames*> frames_by_label(kLabelCount);
  for (size_t i = 0; i < segments.size(); ++i) frames_by_label[segments[i].label] = &frames[i];

  const int64_t pixels = labels.shape.Stride(2);
  for (int64_t slice = 0; slice < labels.shape.Count() / pixels; ++slice) {
    const std::span plane(static_cast<const Label*>(labels.data) + slice * pixels, pixels);
    for (auto first = plane.begin(); first != plane.end();) {
      const Label label = *first;
      const auto end = std::find_if(first, plane.end(), [=](Label next) { return next != label; });
      if (label != 0) {
        if (frames_by_label[label] == nullptr) throw std::logic_error("a label has no segment");
        (*frames_by_label[label])[slice].push_back(
            {static_cast<uint32_t>(first - plane.begin()), static_cast<uint32_t>(end - first)});
      }
      first = end;
    }
  }
  for (SegmentFrames& own : frames) {
    if (own.empty()) own.try_emplace(0);
  }
  return frames;
}

/// One bit a pixel, the lowest first, with no padding between frames (PS3.5 8.1.1).
void AddPixels(Item dataset, std::span<const SegmentFrames> frames, const Shape& shape) {
  int64_t count = 0;
  for (const SegmentFrames& own : frames) count += std::ssize(own);
  const int64_t bytes = (count * shape.Stride(2) + 7) / 8;
  if (constexpr int64_t kMostBytes = UINT32_MAX - 1; bytes > kMostBytes) {
    throw Refusal(Refusal::Kind::kTooLarge,
                  fmt::format("a SEG of these labels needs {} frames and {:.3g} GB, and DICOM "
                              "allows 4.29 GB: use another format",
                              count, bytes / 1e9));
  }
  dataset.Set(DCM_NumberOfFrames, count)
      .Set(DCM_Columns, shape[0])
      .Set(DCM_Rows, shape[1])
      .Set(DCM_SamplesPerPixel, 1)
      .Set(DCM_PhotometricInterpretation, "MONOCHROME2")
      .Set(DCM_BitsAllocated, 1)
      .Set(DCM_BitsStored, 1)
      .Set(DCM_HighBit, "0")
      .Set(DCM_PixelRepresentation, "0");
  const std::span<uint8_t> packed = dataset.AddPixels(bytes);
  int64_t frame_start = 0;
  for (const SegmentFrames& own : frames) {
    for (const auto& [slice, runs] : own) {
      for (const Run run : runs) {
        const int64_t first = frame_start + run.first;
        for (int64_t bit = first; bit < first + run.count; ++bit) packed[bit / 8] |= 1 << bit % 8;
      }
      frame_start += shape.Stride(2);
    }
  }
}

void AddSegment(Item item, int64_t number, const Segment& segment, const Algorithm& algorithm) {
  item.Set(DCM_SegmentNumber, number)
      .SetText(DCM_SegmentLabel, segment.name)
      .SetText(DCM_TrackingID, TrackingIdOf(segment))
      .Set(DCM_TrackingUID, segment.tracking_uid)
      .SetCode(DCM_SegmentedPropertyCategoryCodeSequence, segment.category)
      .Set(DCM_SegmentAlgorithmType, algorithm.is_automatic ? "AUTOMATIC" : "SEMIAUTOMATIC")
      .SetText(DCM_SegmentAlgorithmName, algorithm.name);
  const Item type = item.Append(DCM_SegmentedPropertyTypeCodeSequence).SetCode(segment.type);
  if (segment.type_modifier) {
    type.SetCode(DCM_SegmentedPropertyTypeModifierCodeSequence, *segment.type_modifier);
  }
  if (!segment.description.empty()) item.SetText(DCM_SegmentDescription, segment.description);
  if (segment.colour) {
    item.Set(DCM_RecommendedDisplayCIELabValue, fmt::to_string(fmt::join(*segment.colour, "\\")));
  }
  if (algorithm.family) {
    item.Append(DCM_SegmentationAlgorithmIdentificationSequence)
        .SetCode(DCM_AlgorithmFamilyCodeSequence, *algorithm.family)
        .SetText(DCM_AlgorithmName, algorithm.name)
        .Set(DCM_AlgorithmVersion, dicom::kVersion);
  }
}

/// Frames are ordered by segment, then by time if there is any, and then by position.
void AddDimensions(Item dataset, bool has_time) {
  const std::string uid = dicom::NewUid();
  dataset.Append(DCM_DimensionOrganizationSequence).Set(DCM_DimensionOrganizationUID, uid);
  const auto add = [&](const DcmTagKey& group, const DcmTagKey& tag, const char* label) {
    dataset.Append(DCM_DimensionIndexSequence)
        .Set(DCM_DimensionOrganizationUID, uid)
        .Set(DCM_FunctionalGroupPointer, group.toString())
        .Set(DCM_DimensionIndexPointer, tag.toString())
        .Set(DCM_DimensionDescriptionLabel, label);
  };
  add(DCM_SegmentIdentificationSequence, DCM_ReferencedSegmentNumber, "Segment");
  if (has_time) add(DCM_FrameContentSequence, DCM_TemporalPositionIndex, "Time point");
  add(DCM_PlanePositionSequence, DCM_ImagePositionPatient, "Position");
}

void AddSharedGroups(Item groups, const SourceSlices& source) {
  const Vec3 x = source.column_step_mm * (1 / Norm(source.column_step_mm));
  const Vec3 y = source.row_step_mm * (1 / Norm(source.row_step_mm));
  groups.Append(DCM_PlaneOrientationSequence)
      .SetDecimals(DCM_ImageOrientationPatient, {x.x, x.y, x.z, y.x, y.y, y.z});
  const double step_mm = source.volume.geometry.SpacingMm(2);
  const Item measures =
      groups.Append(DCM_PixelMeasuresSequence)
          .SetDecimals(DCM_PixelSpacing, {Norm(source.row_step_mm), Norm(source.column_step_mm)})
          .SetDecimals(DCM_SliceThickness,
                       {source.thickness_mm > 0 ? source.thickness_mm : step_mm});
  if (source.is_even) measures.SetDecimals(DCM_SpacingBetweenSlices, {step_mm});
}

void AddDerivation(Item groups, const SourceSlice& slice) {
  const Item image = groups.Append(DCM_DerivationImageSequence)
                         .SetCode(DCM_DerivationCodeSequence, {"113076", "DCM", "Segmentation"})
                         .Append(DCM_SourceImageSequence);
  image.Refer(slice.sop_class_uid, slice.sop_instance_uid)
      .Set(DCM_SpatialLocationsPreserved, "YES")
      .SetCode(DCM_PurposeOfReferenceCodeSequence,
               {"121322", "DCM", "Source image for image processing operation"});
  if (slice.is_in_multiframe) image.Set(DCM_ReferencedFrameNumber, slice.frame + 1);
}

void AddFrameGroups(Item dataset, std::span<const SegmentFrames> frames,
                    const SourceSlices& source) {
  // An index along a dimension counts, from 1, only the values that occur.
  const int64_t slices = source.shape[2];
  std::map<int64_t, int64_t> position_index, time_index;
  for (const SegmentFrames& own : frames) {
    for (const auto& [slice, runs] : own) {
      position_index.try_emplace(slice % slices);
      time_index.try_emplace(slice / slices);
    }
  }
  for (auto* indices : {&position_index, &time_index}) {
    for (int64_t next = 1; auto& [value, index] : *indices) index = next++;
  }

  for (int64_t number = 1; const SegmentFrames& own : frames) {
    for (const auto& [slice, runs] : own) {
      const Item groups = dataset.Append(DCM_PerFrameFunctionalGroupsSequence);
      AddDerivation(groups, source.slices[slice]);
      const Vec3 at = source.slices[slice].position_mm;
      groups.Append(DCM_PlanePositionSequence)
          .SetDecimals(DCM_ImagePositionPatient, {at.x, at.y, at.z});
      groups.Append(DCM_SegmentIdentificationSequence).Set(DCM_ReferencedSegmentNumber, number);
      const Item content = groups.Append(DCM_FrameContentSequence);
      std::vector<int64_t> indices = {number};
      if (source.shape[kTimeAxis] > 1) {
        content.Set(DCM_TemporalPositionIndex, slice / slices + 1);
        indices.push_back(time_index[slice / slices]);
      }
      indices.push_back(position_index[slice % slices]);
      content.Set(DCM_DimensionIndexValues, fmt::to_string(fmt::join(indices, "\\")));
    }
    ++number;
  }
}

}  // namespace

DicomObject WriteSegmentation(const VolumeView& labels, std::span<const Segment> segments,
                              const Algorithm& algorithm, const SourceSlices& source,
                              const Heading& heading, const std::filesystem::path& target) {
  const std::vector<SegmentFrames> frames =
      LiesOnSourceSlices(labels, source)
          ? FindFrames(labels, segments)
          : FindFrames(OntoSourceSlices(labels, source).View(), segments);

  const dicom::NewObject object(dicom::NewObject::kSegmentation, source.first_file, heading);
  const Item dataset = object.dataset();
  AddPixels(dataset, frames, source.shape);
  dataset.Set(DCM_ImageType, R"(DERIVED\PRIMARY)")
      .Set(DCM_SegmentationType, "BINARY")
      .Set(DCM_SegmentsOverlap, "NO")
      .Set(DCM_LossyImageCompression, source.may_be_lossy ? "01" : "00")
      .Set(DCM_ContentLabel, "TOMOSEG")
      .Set(DCM_ContentDescription, kResearchOnly)
      .Set(DCM_ContentCreatorName, fmt::format("{}^", dicom::kProductName))
      .Set(DCM_ContentQualification, "RESEARCH")
      .Set(DCM_FrameOfReferenceUID, source.frame_of_reference_uid)
      .SetEmpty(DCM_PositionReferenceIndicator);
  dicom::ReferToSeries(source, dataset.Append(DCM_ReferencedSeriesSequence),
                       DCM_ReferencedInstanceSequence);
  for (int64_t number = 1; const Segment& segment : segments) {
    AddSegment(dataset.Append(DCM_SegmentSequence), number++, segment, algorithm);
  }
  AddDimensions(dataset, source.shape[kTimeAxis] > 1);
  AddSharedGroups(dataset.Append(DCM_SharedFunctionalGroupsSequence), source);
  AddFrameGroups(dataset, frames, source);
  dicom::SegLayout::Of(source).Record(dataset);
  return object.Save(target);
}

}  // namespace tomoseg
