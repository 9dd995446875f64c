#include "server/worker/inputs.h"

#include <fmt/format.h>

#include <system_error>

#include "base/error.h"
#include "engine/core/own_frame.h"
#include "engine/dicom/upload.h"
#include "engine/io/grid.h"
#include "engine/ops/grey_scale.h"
#include "engine/walk/options.h"
#include "server/jobs/readings.h"
#include "server/worker/channels.h"
#include "server/worker/dicom_inputs.h"
#include "server/worker/dicom_outputs.h"
#include "server/worker/drawn_labels.h"
#include "server/worker/legend.h"
#include "server/worker/outputs.h"
#include "server/worker/read_options.h"

namespace tomoseg {
namespace {

/// A slab is at least one plane, so this bounds the memory for reading.
constexpr int64_t kMaxPlaneVoxels = int64_t{1} << 28;
/// In all time points together.
constexpr int64_t kMaxSeriesVoxels = int64_t{1} << 36;

// In the scratch folder: the VolumeInfo of the image as the job takes it, and as its file has it.
constexpr const char* kGrid = "grid";
constexpr const char* kStatedGrid = "stated_grid";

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

void CheckDisk(const Task& task, int64_t bytes) {
  const auto room = static_cast<int64_t>(std::filesystem::space(task.scratch.Path("")).available);
  if (bytes <= room) return;
  // If so little does not fit, the disk is to blame and not the input, and the job waits for room.
  constexpr int64_t kModestBytes = int64_t{1} << 30;
  if (bytes <= kModestBytes) throw std::system_error(ENOSPC, std::generic_category());
  throw Refusal(Refusal::Kind::kTooLarge,
                fmt::format("decoding it needs {:.3g} GB of disk, and the server has {:.3g} GB",
                            bytes / 1e9, room / 1e9));
}

void CheckDicomReading(const Task& task, const std::string& role) {
  const v1::Reading& reading = ReadingOf(task.spec, role);
  if (!reading.segments().empty()) {
    throw Refusal("a SEG's segments are chosen by number, which `tomoseg inspect` lists");
  }
  if (reading.has_placement() || reading.channel() > 0 || !reading.dataset().empty()) {
    throw Refusal("it is DICOM, so --spacing, --channel and --dataset do not apply");
  }
}

void CheckNoDicomChoice(const Task& task) {
  const v1::DicomChoice& choice = task.spec.dicom();
  if (!choice.series_uid().empty() || choice.has_acquisition() || choice.fill_gaps()) {
    throw Refusal("it is not DICOM, so --series, --acquisition and --fill-gaps do not apply");
  }
}

void CheckNoSegmentNumbers(const Task& task) {
  if (task.spec.dicom().segments().empty()) return;
  throw Refusal("it is not a SEG, so --segments does not apply; a .seg.nrrd's go by name");
}

std::unique_ptr<VolumeSource> OpenFiles(const Task& task, const std::string& role,
                                        ReadOptions options) {
  options.scratch_folder = task.scratch.Path("");
  const std::vector<InputFile>& files = task.inputs.at(role);
  if (files.size() > 2 && !options.raw && !HoldsVolume(files)) {
    throw Refusal(fmt::format("none of the {} files is DICOM, TIFF or PNG", files.size()));
  }
  return OpenVolume(files, options);
}

/// Leaves the grid of the input `role` for OpenLabels.
void KeepGrid(const Task& task, const std::string& role, const VolumeInfo& grid) {
  CheckSize(grid.shape);
  ReadOptions options = ReadOptionsOf(task.spec, role);
  const bool is_replaced = options.placement && !options.raw;
  options.placement.reset();
  task.scratch.Save(kGrid, grid);
  task.scratch.Save(kStatedGrid, is_replaced ? OpenFiles(task, role, options)->info() : grid);
}

/// Whether the image's one file is its voxels as they lie in memory.
bool IsBare(const Task& task) {
  const v1::Reading& reading = ReadingOf(task.spec, "image");
  const v1::RawLayout& raw = reading.raw();
  return reading.has_raw() && !raw.big_endian() && raw.header_bytes() == 0 && raw.channels() <= 1;
}

void LinkBareImage(const Task& task, const VolumeInfo& info) {
  task.scratch.Save("image.info", info);
  task.scratch.Link("image", task.inputs.at("image").front().path);
  CheckFinite(*task.scratch.OpenVolume("image"), 0, info.shape);
}

}  // namespace

bool IsDicom(const Task& task, const std::string& role) {
  const std::vector<InputFile>& files = task.inputs.at(role);
  return !ReadingOf(task.spec, role).has_raw() && LooksLikeDicom(files) && !HoldsVolume(files);
}

std::unique_ptr<VolumeSource> OpenImage(Task& task) {
  std::unique_ptr<VolumeSource> source;
  task.report.clear_image();
  Concerning("image", [&] {
    if (IsDicom(task, "image")) {
      CheckDicomReading(task, "image");
      source = OpenDicomImage(task);
    } else {
      CheckNoDicomChoice(task);
      // In a job with other inputs, the choice of segments concerns those.
      if (task.inputs.size() == 1) CheckNoSegmentNumbers(task);
      source = OpenFiles(task, "image", ReadOptionsOf(task.spec, "image"));
    }
    KeepGrid(task, "image", source->info());
    if (source->channels() > 1) task.report.mutable_image()->set_channels(source->channels());
  });
  CheckDicomResults(task, "image");
  Describe(source->info(), *task.report.mutable_image());
  // In other formats no unit means millimetres by custom. In Amira it is often micrometres.
  if (const Geometry& geometry = source->info().geometry;
      HasOwnFrame(geometry) && geometry.unit == Geometry::Unit::kUnstated) {
    task.Note("the image states no unit, so millimetres were assumed: --spacing corrects that");
  }
  return source;
}

int ChannelsInUse(const Task& task, const VolumeSource& image) {
  return ReadingOf(task.spec, "image").has_channel() ? 1 : image.channels();
}

std::unique_ptr<VolumeSource> OpenChannel(const Task& task, int channel) {
  ReadOptions options = ReadOptionsOf(task.spec, "image");
  options.channel = channel;
  return OpenFiles(task, "image", options);
}

VolumeInfo OpenReferenceGrid(Task& task) {
  const std::string role = "reference";
  return Concerning(role, [&] {
    const bool is_dicom = IsDicom(task, role);
    is_dicom ? CheckDicomReading(task, role) : CheckNoDicomChoice(task);
    const VolumeInfo grid = is_dicom
                                ? OpenReference(task).volume
                                : OpenFiles(task, role, ReadOptionsOf(task.spec, role))->info();
    KeepGrid(task, role, grid);
    CheckDicomResults(task, role);
    return grid;
  });
}

std::unique_ptr<VolumeSource> OpenLabels(Task& task, const std::string& role) {
  return Concerning(role, [&] {
    const auto grid = task.scratch.Load<VolumeInfo>(kGrid);
    std::unique_ptr<VolumeSource> file;
    if (IsDicom(task, role)) {
      CheckDicomReading(task, role);
      file = OpenDicomLabels(task, role);
    } else {
      CheckNoSegmentNumbers(task);
      ReadOptions options = ReadOptionsOf(task.spec, role);
      options.drawn_on = grid.shape;
      file = OpenFiles(task, role, options);
    }
    CheckSize(file->info().shape);
    KeepLegend(task, file->legend(), ReadingOf(task.spec, role));
    return std::make_unique<DrawnLabels>(task, role, std::move(file),
                                         task.scratch.Load<VolumeInfo>(kStatedGrid), grid);
  });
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
    CheckLabelsWritable(task, info);
    if (task.scratch.Has("image")) return;
    if (IsBare(task)) return LinkBareImage(task, info);
    // With no labels to learn from, vertebrae leave it to the source to ask for one channel.
    if (const int channels = ChannelsInUse(task, source);
        channels > 1 && !task.spec.has_vertebrae()) {
      CheckDisk(task, channels * info.Bytes() + GreyInfo(task, source).Bytes());
      return DecodeChannels(task, channels, progress);
    }
    CheckDisk(task, info.Bytes());
    SaveChecked(task, "image", source, progress);
  });
  AddNotes(task, source);
  return task.scratch.OpenVolume("image");
}

void SaveChecked(Task& task, const std::string& name, VolumeSource& source,
                 const Progress& progress) {
  const Shape shape = source.info().shape;
  task.scratch.SaveVolume(name, source, [&](int64_t first_voxel, const VolumeView& slab) {
    CheckFinite(slab, first_voxel, shape);
    progress.Report(static_cast<double>(first_voxel) / shape.Count());
  });
}

void AddNotes(Task& task, const VolumeSource& source) {
  for (const std::string& note : source.notes()) task.Note(note);
}

void Describe(const VolumeInfo& info, v1::VolumeFacts& facts) {
  const Geometry& geometry = info.geometry;
  facts.set_voxel_type(std::string(NameOf(info.type)));
  for (int axis = 0; axis < info.shape.Rank(); ++axis) facts.add_size(info.shape[axis]);
  if (geometry.known == Geometry::Known::kNothing) return;

  v1::Placement& placement = *facts.mutable_placement();
  placement.set_time_step_s(geometry.time_step_s);
  for (int axis = 0; axis < 3; ++axis) {
    const double spacing_mm = geometry.SpacingMm(axis);
    if (axis < info.shape.Rank()) facts.add_spacing_mm(spacing_mm);
    placement.add_spacing_mm(spacing_mm);
    if (!IsPlaced(geometry)) continue;
    placement.add_origin_mm(geometry.to_patient.origin[axis]);
    for (int row = 0; row < 3; ++row) {
      placement.add_directions(geometry.to_patient.steps[axis][row] / spacing_mm);
    }
  }
}

}  // namespace tomoseg
