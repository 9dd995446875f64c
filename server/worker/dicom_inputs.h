#pragma once

// Opening inputs that are DICOM, and keeping what a DICOM result will need of them.

#include <map>
#include <memory>
#include <optional>
#include <string>

#include "engine/core/volume_source.h"
#include "engine/dicom/segment.h"
#include "engine/dicom/source_slices.h"
#include "server/worker/task.h"

namespace tomoseg {

/// The input "image", which becomes the job's series. For a conversion it may instead be a SEG.
std::unique_ptr<VolumeSource> OpenDicomImage(Task& task);
/// Makes the input "reference" the job's series, without decoding it.
SourceSlices OpenReference(Task& task);
/// The SEG among the files of `role`, on the grid of the job's series if it has one.
std::unique_ptr<VolumeSource> OpenDicomLabels(Task& task, const std::string& role);

/// That of the job's series or, until there is one, of the first loose instance in "image".
std::optional<v1::Study> StudyOfImage(const Task& task);

// In any stage:

/// Nothing if the job's image is not DICOM.
std::optional<SourceSlices> SeriesOf(const Task& task);
/// By label: what the job's seeds or labels said about them, if those were a SEG.
std::map<Label, Segment> GivenSegments(const Task& task);

}  // namespace tomoseg
