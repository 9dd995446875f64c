#include "base/error.h"
#include "engine/seeds/placement.h"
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

/// Labels are laid on the series as seeds are on an image.
void ConvertOntoReference(Task& task) {
  const VolumeInfo grid = OpenReference(task).volume;
  CheckDicomResults(task, "reference");
  const std::unique_ptr<VolumeSource> source = OpenVolumeFile(task, "image");
  Describe(source->info(), *task.report.mutable_image());
  const PlacedMarks placed = PlaceMarks(*source, grid);
  for (const std::string& note : placed.notes) task.Note(note);
  auto labels = Volume<Label>::Zeros(grid.shape, grid.geometry);
  for (const Seed mark : placed.marks.all()) labels.voxels[mark.index] = mark.label;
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
