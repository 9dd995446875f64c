#pragma once

// Opening a job's inputs. Each function lays its refusals at the door of the input concerned.

#include <memory>
#include <string>

#include "engine/core/volume_source.h"
#include "server/worker/task.h"

namespace tomoseg {

/// Whether the input `role` is a series or a SEG, and not a volume file or a stack of slices.
bool IsDicom(const Task& task, const std::string& role);

/// Reads the header of the input "image", refuses one past the limit on size, and describes it in
/// the report. Refuses a job whose DICOM results it cannot have.
std::unique_ptr<VolumeSource> OpenImage(Task& task);
/// 1 if the user chose one.
int ChannelsInUse(const Task& task, const VolumeSource& image);
/// One channel of it, after that.
std::unique_ptr<VolumeSource> OpenChannel(const Task& task, int channel);

/// The grid of the input "reference", in place of an image.
VolumeInfo OpenReferenceGrid(Task& task);

/// Opens labels that were drawn on the image, which is opened first, and keeps their legend. The
/// report gets their notes once they are read.
std::unique_ptr<VolumeSource> OpenLabels(Task& task, const std::string& role);

/// Refuses an image whose time points are too many to be segmented together.
void CheckHeldWhole(const Shape& image);

/// Saves `source` as "image" in the scratch folder, unless that is there, and checks its voxels.
/// For an image with several channels, see channels.h.
SavedVolume DecodeImage(Task& task, VolumeSource& source, const Progress& progress);
/// The same under any name, for one channel.
void SaveChecked(Task& task, const std::string& name, VolumeSource& source,
                 const Progress& progress);

/// Puts in the report what was assumed or skipped in reading `source`.
void AddNotes(Task& task, const VolumeSource& source);
void Describe(const VolumeInfo& info, v1::VolumeFacts& facts);

}  // namespace tomoseg
