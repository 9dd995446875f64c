#pragma once

// The outputs that are DICOM objects.

#include <string>

#include "engine/core/volume.h"
#include "engine/ops/grey_scale.h"
#include "server/worker/task.h"

namespace tomoseg {

/// Refuses a job that asks for an object which its series cannot have, or which has no series.
/// `role` is the input that is, or would have been, that series.
void CheckDicomResults(const Task& task, const std::string& role);

/// Whether EncodeDicomResults has anything to write.
bool HasDicomResults(const Task& task);

/// Writes the objects that the spec asks for, and lists them in the report. In FORMAT_DICOM the SEG
/// is the output `role`. The report already has the labels and any vertebrae, which the picture
/// shows in `window`.
void EncodeDicomResults(Task& task, const std::string& role, const VolumeView& labels,
                        GreyRange window = {});

}  // namespace tomoseg
