#include "server/worker/given_labels.h"

#include <algorithm>

#include "engine/core/time_points.h"
#include "engine/seeds/dense_labels.h"
#include "server/worker/inputs.h"

namespace tomoseg {

std::unique_ptr<VolumeSource> OpenGivenLabels(Task& task, const std::string& role) {
  std::unique_ptr<VolumeSource> file = OpenLabels(task, role);
  task.CheckHostMemory(file->info().shape.Stride(kTimeAxis) * int64_t{sizeof(Label)}, role);
  return file;
}

void ForEachLabelledTimePoint(Task& task, VolumeSource& file, const VolumeInfo& frame,
                              int64_t first_time, const Progress& progress,
                              const std::function<void(int64_t, Volume<Label>)>& use) {
  const int64_t times = file.info().shape[kTimeAxis];
  for (int64_t time = 0; time < times; ++time) {
    ShareOf(progress, time, times).Report(0);
    NextTimePoint next(file);
    std::vector<std::string> notes;
    Volume<Label> labels = PlaceLabels(next, frame, notes);
    for (const std::string& note : notes) task.Note(note);
    if (HasLabels(labels)) use(first_time + time, std::move(labels));
  }
}

bool SaveGivenLabels(const Task& task, const Window& window, int64_t time, Volume<Label> labels) {
  const Volume<Label> part = window.Cut(std::move(labels));
  if (!HasLabels(part)) return false;
  task.scratch.OfTimePoint(time).SaveVolume("given", part.View());
  return true;
}

SavedVolume OpenSavedLabels(const Task& task, int64_t time) {
  return task.scratch.OfTimePoint(time).OpenVolume("given");
}

bool HasLabels(const Volume<Label>& labels) { return !IsAllZero(labels.View().bytes()); }

Volume<Label> CopyOf(const VolumeView& labels) {
  auto copy = Volume<Label>::Zeros(labels.shape, labels.geometry);
  std::copy_n(static_cast<const Label*>(labels.data), labels.shape.Count(), copy.voxels.data());
  return copy;
}

}  // namespace tomoseg
