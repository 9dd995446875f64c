#pragma once

#include <filesystem>
#include <span>

#include "engine/core/volume.h"
#include "engine/dicom/own_objects.h"
#include "engine/dicom/segment.h"
#include "engine/dicom/source_slices.h"

namespace tomoseg {

/// Writes `labels`, whose voxels are of type Label, as a binary SEG on the slices of `source`,
/// which has passed CheckCanBeReferredTo. `segments` become numbers 1, 2 and so on, and describe
/// every label that occurs. There is at least one, as DICOM demands, but it need not occur.
///
/// Empty frames are left out. Refuses more frames than a DICOM object holds.
DicomObject WriteSegmentation(const VolumeView& labels, std::span<const Segment> segments,
                              const Algorithm& algorithm, const SourceSlices& source,
                              const Heading& heading, const std::filesystem::path& target);

}  // namespace tomoseg
