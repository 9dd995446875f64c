#include "server/worker/outputs.h"

#include "engine/core/time_points.h"
#include "engine/io/grid.h"
#include "server/worker/inputs.h"
#include "server/worker/surfaces.h"

namespace tomoseg {
namespace {

void DescribeArray(Task& task, const std::string& role, const VolumeInfo& info) {
  v1::VolumeFacts& facts = (*task.report.mutable_arrays())[role] = {};
  Describe(info, facts);
  while (facts.size_size() < DeclaredAxes(info)) facts.add_size(1);
}

/// The geometry in which the program that drew the labels will show the result.
VolumeInfo AsDrawn(const Task& task, VolumeInfo info) {
  if (task.scratch.Has(kDrawnGeometry)) info.geometry = task.scratch.Load<Geometry>(kDrawnGeometry);
  return info;
}

}  // namespace

FileFormat FileFormatOf(const Task& task, bool labels) {
  switch (task.spec.format()) {
    case v1::FORMAT_NIFTI:
      return FileFormat::kNifti;
    case v1::FORMAT_NRRD:
      return FileFormat::kNrrd;
    case v1::FORMAT_META_IMAGE:
      return FileFormat::kMetaImage;
    case v1::FORMAT_TIFF:
      return FileFormat::kTiff;
    case v1::FORMAT_BIG_TIFF:
      return FileFormat::kBigTiff;
    case v1::FORMAT_OME_TIFF:
      return FileFormat::kOmeTiff;
    case v1::FORMAT_TIFF_SLICES:
      return FileFormat::kTiffSlices;
    case v1::FORMAT_PNG_SLICES:
      // A map of uncertainty is floats, which PNG lacks.
      return labels || !task.spec.has_seeded() ? FileFormat::kPngSlices : FileFormat::kTiffSlices;
    case v1::FORMAT_AMIRA:
      return FileFormat::kAmira;
    case v1::FORMAT_SLICER_SEGMENTATION:
      return labels ? FileFormat::kSlicerSegmentation : FileFormat::kNrrd;
    case v1::FORMAT_MRC:
      return FileFormat::kMrc;
    case v1::FORMAT_HDF5:
      return FileFormat::kHdf5;
    case v1::FORMAT_RAW:
      return FileFormat::kRaw;
    default:
      return FileFormat::kNiftiGz;
  }
}

void CheckLabelsWritable(Task& task, const VolumeInfo& grid) {
  const VolumeInfo labels = {grid.shape, grid.geometry, VoxelTypeOf<Label>()};
  CheckWritable(FileFormatOf(task, /*labels=*/true), labels, Legend());
  CheckSurfaces(task, grid);
  // Known from now on, since parts are fetched while the job runs.
  if (task.spec.format() == v1::FORMAT_RAW && grid.shape[kTimeAxis] > 1) {
    DescribeArray(task, kTimePointRole, OneTimePoint(labels));
  }
}

OutputWriter::OutputWriter(Task& task, const std::string& role, const std::filesystem::path& path,
                           const VolumeInfo& info, const std::optional<Legend>& labels)
    : VolumeWriter(path, FileFormatOf(task, labels.has_value()), AsDrawn(task, info), labels) {
  if (task.spec.format() == v1::FORMAT_RAW) DescribeArray(task, role, info);
  for (const std::string& note : notes()) task.Note(note);
}

void WriteOutput(Task& task, const std::string& role, const VolumeView& volume,
                 const std::optional<Legend>& labels) {
  OutputWriter writer(task, role, task.AddOutput(role), volume, labels);
  writer.Write(volume.bytes());
  writer.Finish();
}

void WriteSavedOutput(Task& task, const std::string& role, const Scratch& files) {
  if (task.spec.format() != v1::FORMAT_RAW) return WriteOutput(task, role, *files.OpenVolume(role));
  DescribeArray(task, role, files.InfoOf(role));
  task.scratch.Link(task.AddOutput(role).filename(), files, role);
}

}  // namespace tomoseg
