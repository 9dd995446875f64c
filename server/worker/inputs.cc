#include "server/worker/inputs.h"

#include <fmt/format.h>

#include "base/error.h"
#include "engine/dicom/upload.h"
#include "engine/ops/grey_scale.h"
#include "engine/walk/options.h"
#include "server/worker/dicom_inputs.h"
#include "server/worker/dicom_outputs.h"

namespace tomoseg {
namespace {

/// A slab is at least one plane, so this bounds the memory for reading.
constexpr int64_t kMaxPlaneVoxels = int64_t{1} << 28;
/// In all time points together.
constexpr int64_t kMaxSeriesVoxels = int64_t{1} << 36;

void CheckSize(const Shape& shape) {
  if (shape.Count() <= kMaxSeriesVoxels && shape.Stride(kTimeAxis) <= kMaxWalkVoxels &&
      shape.Stride(2) <= kMaxPlaneVoxels) {
    return;
  }
  throw Refusal(
      Refusal::Kind::kTooLarge,
      fmt::format("the volume is too large at {}: the limits are {} voxels, {} in a plane and "
                  "{} in all time points",
                  ToString(shape), kMaxWalkVoxels, kMaxPlaneVoxels, kMaxSeriesVoxels));
}

void CheckDisk(const Task& task, const VolumeInfo& image) {
  const auto room = static_cast<int64_t>(std::filesystem::space(task.scratch.Path("")).available);
  if (image.Bytes() <= room) return;
  throw Refusal(Refusal::Kind::kTooLarge,
                fmt::format("decoding it needs {:.3g} GB of disk, and the server has {:.3g} GB",
                            image.Bytes() / 1e9, room / 1e9));
}

std::unique_ptr<VolumeSource> OpenImageFile(Task& task) {
  if (const size_t files = task.inputs.at("image").size(); files > 2) {
    throw Refusal(fmt::format("none of the {} files is DICOM", files));
  }
  const v1::DicomChoice& choice = task.spec.dicom();
  if (!choice.series_uid().empty() || choice.has_acquisition() || choice.fill_gaps()) {
    throw Refusal("it is not DICOM, so --series, --acquisition and --fill-gaps do not apply");
  }
  // In a job with other inputs, the choice of segments concerns those.
  return task.inputs.size() > 1 ? OpenVolume(task.inputs.at("image"))
                                : OpenVolumeFile(task, "image");
}

}  // namespace

std::unique_ptr<VolumeSource> OpenVolumeFile(Task& task, const std::string& role) {
  return Concerning(role, [&] {
    const std::vector<InputFile>& files = task.inputs.at(role);
    const bool is_dicom = LooksLikeDicom(files);
    if (!is_dicom && !task.spec.dicom().segments().empty()) {
      throw Refusal("it is not a SEG, so --segments does not apply");
    }
    std::unique_ptr<VolumeSource> source =
        is_dicom ? OpenDicomLabels(task, role) : OpenVolume(files);
    CheckSize(source->info().shape);
    return source;
  });
}

std::unique_ptr<VolumeSource> OpenImage(Task& task) {
  std::unique_ptr<VolumeSource> source = Concerning("image", [&] {
    auto opened =
        LooksLikeDicom(task.inputs.at("image")) ? OpenDicomImage(task) : OpenImageFile(task);
    CheckSize(opened->info().shape);
    return opened;
  });
  CheckDicomResults(task, "image");
  Describe(source->info(), *task.report.mutable_image());
  return source;
}

void CheckHeldWhole(const Shape& image) {
  if (image.Count() <= kMaxWalkVoxels) return;
  throw Refusal(Refusal::Kind::kTooLarge,
                fmt::format("at {} it is too large for walks through time, whose limit is {} "
                            "voxels: --method auto takes one time point at a time",
                            ToString(image), kMaxWalkVoxels),
                "image");
}

SavedVolume DecodeImage(Task& task, VolumeSource& source, const Progress& progress) {
  const VolumeInfo& info = source.info();
  if (info.geometry.known == Geometry::Known::kNothing) {
    task.Note("the image states no spacing: its voxels were taken for cubes");
  }
  Concerning("image", [&] {
    CheckWritable(task.format(), info);
    if (task.scratch.Has("image")) return;
    CheckDisk(task, info);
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
