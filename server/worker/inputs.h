#pragma once

// Opening a job's inputs. Each function lays its refusals at the door of the input concerned.

#include <memory>
#include <string>

#include "engine/core/volume_source.h"
#include "server/worker/task.h"

namespace tomoseg {

/// Reads the header of a volume file or a SEG, and refuses one past the limit on size. Open the
/// image first, so that a SEG can take its grid.
std::unique_ptr<VolumeSource> OpenVolumeFile(Task& task, const std::string& role);

/// The same for the input "image", which may be a DICOM series; and describes it in the report.
/// Refuses a job whose DICOM results it cannot have.
std::unique_ptr<VolumeSource> OpenImage(Task& task);

/// Refuses an image whose time points are too many to be segmented together.
void CheckHeldWhole(const Shape& image);

/// Saves `source` as "image" in the scratch folder, unless that is there, and checks its voxels.
SavedVolume DecodeImage(Task& task, VolumeSource& source, const Progress& progress);

void Describe(const VolumeInfo& info, v1::VolumeFacts& facts);

}  // namespace tomoseg
