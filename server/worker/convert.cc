#include <fmt/format.h>

#include <algorithm>

#include "base/error.h"
#include "engine/core/time_points.h"
#include "engine/seeds/dense_labels.h"
#include "server/jobs/readings.h"
#include "server/worker/dicom_outputs.h"
#include "server/worker/inputs.h"
#include "server/worker/kinds.h"
#include "server/worker/legend.h"
#include "server/worker/outputs.h"
#include "server/worker/results.h"
#include "server/worker/surfaces.h"

namespace tomoseg {
namespace {

/// Whether the input, whose legend is kept, is to be written as labels.
bool IsLabels(const Task& task) {
  return task.spec.format() == v1::FORMAT_SLICER_SEGMENTATION || !task.report.legend().empty() ||
         !ReadingOf(task.spec, "image").legend().empty();
}

/// Whether the input is labels of a wider type that all fit a byte. Only in bytes does Fiji show
/// their colours. Bare voxels keep their type, since they are a client's array.
bool NarrowsToBytes(Task& task, VoxelType type) {
  const auto& legend = task.report.legend();
  if (!IsLabels(task) || type == VoxelType::kUint8 || task.spec.format() == v1::FORMAT_RAW ||
      (!legend.empty() && legend.rbegin()->label() > UINT8_MAX)) {
    return false;
  }
  const auto is_byte = [](double value) {
    return value >= 0 && value <= UINT8_MAX && value == static_cast<uint8_t>(value);
  };
  bool fits = true;
  ForEachSlab(*OpenImage(task), [&](int64_t /*first_voxel*/, const VolumeView& slab) {
    task.progress.Report(0);
    slab.Visit([&](const auto* voxels) {
      fits = fits && std::all_of(voxels, voxels + slab.shape.Count(), is_byte);
    });
  });
  return fits;
}

void Copy(Task& task, VolumeSource& source, const Geometry& geometry, bool as_bytes = false) {
  const VolumeInfo info = {source.info().shape, geometry,
                           as_bytes ? VoxelType::kUint8 : source.info().type};
  std::vector<uint8_t> bytes;
  OutputWriter writer(task, "image", task.AddOutput("image"), info,
                      IsLabels(task) ? std::optional(LegendOf(task)) : std::nullopt);
  ForEachSlab(source, [&](int64_t first_voxel, const VolumeView& slab) {
    task.progress.Report(static_cast<double>(first_voxel) / info.shape.Count());
    if (!as_bytes) return writer.Write(slab.bytes());
    slab.Visit([&](const auto* voxels) { bytes.assign(voxels, voxels + slab.shape.Count()); });
    writer.Write(std::as_bytes(std::span(bytes)));
  });
  writer.Finish();
  AddNotes(task, source);
}

void WriteSurfaces(Task& task, VolumeSource& source) {
  const VolumeInfo& info = source.info();
  SurfaceWriter surfaces(task, info);
  task.CheckHostMemory(info.shape.Stride(kTimeAxis) * int64_t{sizeof(Label)}, "image");
  for (int64_t time = 0; time < info.shape[kTimeAxis]; ++time) {
    NextTimePoint one(source);
    surfaces.Write(ReadLabels(one).View(), ShareOf(task.progress, time, info.shape[kTimeAxis]));
  }
  surfaces.Finish();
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
  const VolumeInfo grid = OpenReferenceGrid(task);
  const std::unique_ptr<VolumeSource> source = OpenLabels(task, "image");
  Describe(source->info(), *task.report.mutable_image());
  // An array of any type takes the geometry that it lacks.
  if (ReadingOf(task.spec, "image").has_raw() && source->info().shape == grid.shape &&
      !HasDicomResults(task) && !task.spec.has_surfaces()) {
    return Copy(task, *source, grid.geometry);
  }
  task.CheckHostMemory(
      (grid.shape.Count() + source->info().shape.Stride(kTimeAxis)) * int64_t{sizeof(Label)},
      "reference");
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
    const std::unique_ptr<VolumeSource> source = OpenImage(task);
    KeepLegend(task, source->legend(), ReadingOf(task.spec, "image"));
    if (task.spec.has_surfaces()) WriteSurfaces(task, *OpenImage(task));
    Copy(task, *source, source->info().geometry, NarrowsToBytes(task, source->info().type));
  });
}

}  // namespace tomoseg
