#include "server/worker/task.h"

#include <fmt/format.h>

#include "base/error.h"
#include "engine/ops/grey_scale.h"
#include "engine/walk/options.h"

namespace tomoseg {
namespace {

/// A slab is at least one plane, so this bounds the memory for reading.
constexpr int64_t kMaxPlaneVoxels = int64_t{1} << 28;

[[noreturn]] void RefuseMemory(const char* kind, int64_t need, int64_t have) {
  throw Refusal(Refusal::Kind::kTooLarge,
                fmt::format("segmenting it needs {:.3g} GB of {}, and the server allows {:.3g} GB",
                            need / 1e9, kind, have / 1e9),
                "image");
}

}  // namespace

std::unique_ptr<VolumeSource> Task::OpenInput(const std::string& role) const {
  return Concerning(role, [&] {
    std::unique_ptr<VolumeSource> source = OpenVolume(inputs.at(role));
    const Shape& shape = source->info().shape;
    if (shape.Count() > kMaxWalkVoxels || shape.Stride(2) > kMaxPlaneVoxels) {
      throw Refusal(Refusal::Kind::kTooLarge,
                    fmt::format("the volume is too large at {}: the limits are {} voxels, and {} "
                                "in a plane",
                                ToString(shape), kMaxWalkVoxels, kMaxPlaneVoxels));
    }
    return source;
  });
}

SavedVolume Task::DecodeImage(VolumeSource& source, const Progress& part) {
  const VolumeInfo& info = source.info();
  Describe(info, *report.mutable_image());
  if (info.geometry.known == Geometry::Known::kNothing) {
    Note("the image states no spacing: its voxels were taken for cubes");
  }
  Concerning("image", [&] {
    CheckWritable(format(), info);
    scratch.SaveVolume("image", source, [&](int64_t first_voxel, const VolumeView& slab) {
      CheckFinite(slab, first_voxel, info.shape);
      part.Report(static_cast<double>(first_voxel) / info.shape.Count());
    });
  });
  return scratch.OpenVolume("image");
}

Lane Task::Route(const MemoryNeed& need) const {
  const bool fits_gpu =
      need.gpu_bytes <= capacity.gpu_bytes && need.gpu_host_bytes <= capacity.host_bytes;
  if (spec.device() != v1::DEVICE_CPU && capacity.gpu_bytes > 0 && fits_gpu) return Lane::kCuda;
  if (spec.device() == v1::DEVICE_CUDA) {
    if (capacity.gpu_bytes == 0) {
      throw Refusal(Refusal::Kind::kUnsupported, "CUDA was asked for, and the server has no GPU");
    }
    if (need.gpu_bytes > capacity.gpu_bytes) {
      RefuseMemory("GPU memory", need.gpu_bytes, capacity.gpu_bytes);
    }
    RefuseMemory("memory", need.gpu_host_bytes, capacity.host_bytes);
  }
  if (need.cpu_bytes > capacity.host_bytes) {
    RefuseMemory("memory", need.cpu_bytes, capacity.host_bytes);
  }
  return Lane::kCpu;
}

FileFormat Task::format() const {
  switch (spec.format()) {
    case v1::FORMAT_NIFTI:
      return FileFormat::kNifti;
    case v1::FORMAT_NRRD:
      return FileFormat::kNrrd;
    case v1::FORMAT_META_IMAGE:
      return FileFormat::kMetaImage;
    default:
      return FileFormat::kNiftiGz;
  }
}

std::filesystem::path Task::AddOutput(const std::string& role) {
  return outputs[role] = scratch.Path(role + ".output");
}

void Task::WriteOutput(const std::string& role, const VolumeView& volume) {
  VolumeWriter writer(AddOutput(role), format(), volume);
  writer.Write(volume.bytes());
  writer.Finish();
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
