#pragma once

// The whole segmentations that refining and tracking start from.

#include <functional>
#include <string>

#include "server/worker/label_settings.h"

namespace tomoseg {

/// Reads the header of the input `role`, and refuses one that would not fit in memory.
std::unique_ptr<VolumeSource> OpenGivenLabels(Task& task, const std::string& role);

/// Places each time point of `file` on the grid of `frame`, and calls `use(time, labels)` for those
/// that hold a label. The file's first time point is the image's `first_time`.
void ForEachLabelledTimePoint(Task& task, VolumeSource& file, const VolumeInfo& frame,
                              int64_t first_time, const Progress& progress,
                              const std::function<void(int64_t, Volume<Label>)>& use);

/// Saves the labels within the job's window for the next stage, and says whether there are any.
bool SaveGivenLabels(const Task& task, const Window& window, int64_t time, Volume<Label> labels);
/// Those of the window.
SavedVolume OpenSavedLabels(const Task& task, int64_t time);

bool HasLabels(const Volume<Label>& labels);
Volume<Label> CopyOf(const VolumeView& labels);

}  // namespace tomoseg
