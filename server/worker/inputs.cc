#include "server/worker/inputs.h"

#include <fmt/format.h>

#include "base/error.h"
#include "engine/dicom/upload.h"
#include "engine/ops/grey_scale.h"
#include "engine/walk/options.h"

namespace tomoseg {
namespace {

/// A slab is at least one plane, so this bounds the memory for reading.
constexpr int64_t kMaxPlaneVoxels = int64_t{1} << 28;

void CheckSize(const Shape& shape) {
  if (shape.Count() <= kMaxWalkVoxels && shape.Stride(2) <= kMaxPlaneVoxels) return;
  throw Refusal(
      Refusal::Kind::kTooLarge,
      fmt::format("the volume is too large at {}: the limits are {} voxels, and {} in a plane",
                  ToString(shape), kMaxWalkVoxels, kMaxPlaneVoxels));
}

std::unique_ptr<VolumeSource> OpenDicom(Task& task) {
  const v1::DicomChoice& choice = task.spec.dicom();
  DicomOptions options{.series_uid = choice.series_uid(), .fill_gaps = choice.fill_gaps()};
  if (choice.has_acquisition()) options.acquisition = choice.acquisition();
  const Progress standstill = task.progress.Part(0, 0);
  std::unique_ptr<DicomVolume> volume =
      DicomUpload(task.inputs.at("image"), task.scratch.Path(""), {}, standstill)
          .Open(options, standstill);
  CheckSize(volume->info().shape);
  if (task.spec.has_vertebrae() && volume->modality() != "CT") {
    throw Refusal(fmt::format("the series is {}, and vertebrae need CT", volume->modality()));
  }
  for (const std::string& note : volume->notes()) task.Note(note);
  return volume;
}

}  // namespace

std::unique_ptr<VolumeSource> OpenVolumeFile(const Task& task, const std::string& role) {
  return Concerning(role, [&] {
    std::unique_ptr<VolumeSource> source = OpenVolume(task.inputs.at(role));
    CheckSize(source->info().shape);
    return source;
  });
}

std::unique_ptr<VolumeSource> OpenImage(Task& task) {
  std::unique_ptr<VolumeSource> source = Concerning("image", [&] {
    if (LooksLikeDicom(task.inputs.at("image"))) return OpenDicom(task);
    if (const size_t files = task.inputs.at("image").size(); files > 2) {
      throw Refusal(fmt::format("none of the {} files is DICOM", files));
    }
    if (task.spec.dicom().ByteSizeLong() > 0) {
      throw Refusal("it is not DICOM, so --series, --acquisition and --fill-gaps do not apply");
    }
    return OpenVolumeFile(task, "image");
  });
  Describe(source->info(), *task.report.mutable_image());
  return source;
}

SavedVolume DecodeImage(Task& task, VolumeSource& source, const Progress& progress) {
  const VolumeInfo& info = source.info();
  if (info.geometry.known == Geometry::Known::kNothing) {
    task.Note("the image states no spacing: its voxels were taken for cubes");
  }
  Concerning("image", [&] {
    CheckWritable(task.format(), info);
    task.scratch.SaveVolume("image", source, [&](int64_t first_voxel, const VolumeView& slab) {
      CheckFinite(slab, first_voxel, info.shape);
      progress.Report(static_cast<double>(first_voxel) / info.shape.Count());
    });
  });
  return task.scratch.OpenVolume("image");
}

void Describe(const VolumeInfo& info, v1::VolumeFacts& facts) {
  facts.set_voxel_type(std::string(NameOf(info.type)));
  for (int axis = 0; axis < info.shape.Rank(); ++axis) {
    facts.add_size(info.shape[axis]);
    if (axis != kTimeAxis && info.geometry.known != Geometry::Known::kNothing) {
      facts.add_spacing_mm(info.geometry.SpacingMm(axis));
    }
  }
}

}  // namespace tomoseg
