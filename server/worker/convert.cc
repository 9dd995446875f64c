#include <fmt/format.h>

#include <algorithm>

#include "base/error.h"
#include "engine/core/time_points.h"
#include "engine/seeds/dense_labels.h"
#include "server/worker/dicom_inputs.h"
#include "server/worker/dicom_outputs.h"
#include "server/worker/inputs.h"
#include "server/worker/kinds.h"
#include "server/worker/results.h"

namespace tomoseg {
namespace {

void Copy(Task& task, VolumeSource& source) {
  const VolumeInfo& info = source.info();
  VolumeWriter writer(task.AddOutput("image"), task.format(), info);
  ForEachSlab(source, [&](int64_t first_voxel, const VolumeView& slab) {
    task.progress.Report(static_cast<double>(first_voxel) / info.shape.Count());
    writer.Write(slab.bytes());
  });
  writer.Finish();
}

Volume<Label> PlaceEachTimePoint(Task& task, VolumeSource& source, const VolumeInfo& grid) {
  const int64_t time_points = grid.shape[kTimeAxis];
  if (const int64_t given = source.info().shape[kTimeAxis]; given != time_points) {
    throw Refusal(
        fmt::format("the labels have {} time points and the series has {}", given, time_points));
  }
  auto labels = Volume<Label>::Zeros(grid.shape, grid.geometry);
  std::vector<std::string> notes;
  for (int64_t time = 0; time < time_points; ++time) {
    task.progress.Report(static_cast<double>(time) / time_points);
    NextTimePoint one(source);
    notes.clear();  // Each time point has the same.
    const Volume<Label> placed = PlaceLabels(one, OneTimePoint(grid), notes);
    std::ranges::copy(placed.voxels, &labels[{0, 0, 0, time}]);
  }
  for (const std::string& note : notes) task.Note(note);
  return labels;
}

void ConvertOntoReference(Task& task) {
  const VolumeInfo grid = OpenReference(task).volume;
  CheckDicomResults(task, "reference");
  const std::unique_ptr<VolumeSource> source = OpenVolumeFile(task, "image");
  Describe(source->info(), *task.report.mutable_image());
  const Volume<Label> labels = PlaceEachTimePoint(task, *source, grid);
  WriteLabels(task, "image", labels.View());
}

}  // namespace

void Convert(Task& task) {
  Concerning("image", [&] {
    if (task.inputs.contains("reference")) return ConvertOntoReference(task);
    if (task.spec.format() == v1::FORMAT_DICOM) {
      throw Refusal("only labels become DICOM, as a SEG of the series that --reference gives");
    }
    Copy(task, *OpenImage(task));
  });
}

}  // namespace tomoseg
