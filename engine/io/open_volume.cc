#include <fmt/format.h>

#include <cmath>
#include <cstring>

#include "base/error.h"
#include "engine/dicom/signature.h"
#include "engine/io/archive.h"
#include "engine/io/formats.h"
#include "engine/io/scratch_folder.h"

namespace tomoseg {
namespace {

/// `files`, or the contents of the zip that is the only one. A zip among others is a stray file.
std::vector<InputFile> Unzipped(std::span<const InputFile> files, const ReadOptions& options,
                                const std::filesystem::path& folder) {
  if (options.raw || files.size() != 1 ||
      dicom::SignatureOf(files[0].path) != dicom::Signature::kZip) {
    return {files.begin(), files.end()};
  }
  MakePrivateFolder(folder);
  const std::vector<UnpackedFile> contents = Unpack(files, folder, {}, {});
  return {contents.begin(), contents.end()};
}

std::unique_ptr<VolumeSource> OpenInFormat(std::span<const InputFile> files,
                                           const ReadOptions& options) {
  const Reader* reader = options.raw ? nullptr : &ReaderOf(files);
  if (!options.dataset.empty() && reader != &kHdf5Reader) {
    throw Refusal("it is not HDF5, so --dataset does not apply");
  }
  if (!options.segments.empty() && reader != &kNrrdReader) {
    throw Refusal("it is not a SEG or a Slicer segmentation, so --segments does not apply");
  }
  std::unique_ptr<VolumeSource> source =
      reader != nullptr ? reader->open(files, options) : OpenRaw(files, options);
  CheckPlausible(source->info(), source->channels());
  return source;
}

void CheckPlacement(const Placement& placement, const Shape& shape) {
  const size_t axes = std::min(shape.Rank(), 3);
  for (const std::vector<double>* values : {&placement.spacing_mm, &placement.origin_mm}) {
    if (!values->empty() && (values->size() < axes || values->size() > 3)) {
      throw Refusal(
          fmt::format("a spacing or an origin needs {} numbers, and has {}", axes, values->size()));
    }
  }
  const auto is_positive = [](double value) { return value > 0 && std::isfinite(value); };
  if (!std::ranges::all_of(placement.spacing_mm, is_positive) ||
      (placement.time_step_s != 0 && !is_positive(placement.time_step_s))) {
    throw Refusal("a spacing or a time step must be a number above 0");
  }
  const size_t cosines = placement.directions.size();
  if (cosines != 0 && cosines != 9 && cosines != axes * axes) {
    throw Refusal(fmt::format("the directions need {} numbers, and have {}", axes * axes, cosines));
  }
}

void Place(const Placement& placement, VolumeInfo& info) {
  CheckPlacement(placement, info.shape);
  Geometry& geometry = info.geometry;
  Affine& affine = geometry.to_patient;
  if (placement.time_step_s > 0) geometry.time_step_s = placement.time_step_s;
  const bool places = !placement.origin_mm.empty() || !placement.directions.empty();
  if (placement.spacing_mm.empty()) {
    if (!places) return;
    if (geometry.known == Geometry::Known::kNothing) {
      throw Refusal("an origin or directions need a spacing, and the file states none");
    }
  }

  const size_t directed_axes = std::lround(std::sqrt(placement.directions.size()));
  for (size_t axis = 0; axis < 3; ++axis) {
    const double spacing =
        axis < placement.spacing_mm.size() ? placement.spacing_mm[axis] : geometry.SpacingMm(axis);
    Vec3 direction = axis < directed_axes ? Vec3{} : affine.steps[axis];
    for (size_t row = 0; axis < directed_axes && row < directed_axes; ++row) {
      direction[row] = placement.directions[axis * directed_axes + row];
    }
    const double length = Norm(direction);
    for (int row = 0; row < 3; ++row) affine.steps[axis][row] = direction[row] / length * spacing;
    if (axis < placement.origin_mm.size()) affine.origin[axis] = placement.origin_mm[axis];
  }
  if (!std::isnormal(affine.Determinant()) || !std::isfinite(Norm(affine.origin))) {
    throw Refusal("the placement is impossible: its directions are parallel or not numbers");
  }
  geometry.known =
      std::max(geometry.known, places ? Geometry::Known::kPlacement : Geometry::Known::kSpacing);
  if (geometry.unit == Geometry::Unit::kUnstated) geometry.unit = Geometry::Unit::kMillimetre;
  geometry.unit_often_ignored = false;
  geometry.to_scanner.reset();
}

/// Stops at the first plane that differs, which in a file with real colours comes soon.
bool HaveSameVoxels(VolumeSource& a, VolumeSource& b) {
  const VolumeInfo& info = a.info();
  const int64_t plane_bytes = info.shape.Stride(2) * BytesPer(info.type);
  HostBuffer<std::byte> of_a(plane_bytes);
  HostBuffer<std::byte> of_b(plane_bytes);
  for (int64_t plane = 0; plane < info.shape[2] * info.shape[3]; ++plane) {
    a.Read(of_a);
    b.Read(of_b);
    if (std::memcmp(of_a.data(), of_b.data(), plane_bytes) != 0) return false;
  }
  return true;
}

/// A format's source, with the options applied that mean the same in every format.
class OpenedVolume final : public VolumeSource {
 public:
  OpenedVolume(std::span<const InputFile> files, const ReadOptions& options)
      : scratch_(options.scratch_folder.empty() ? std::filesystem::temp_directory_path()
                                                : options.scratch_folder),
        files_(Unzipped(files, options, scratch_.path())),
        options_(options),
        source_(OpenInFormat(files_, options)),
        info_(source_->info()) {
    if (options.channel >= source_->channels()) {
      throw Refusal(fmt::format("there is no channel {}: the file has {}, counting from 0",
                                *options.channel, source_->channels()));
    }
    if (options.placement) Place(*options.placement, info_);
  }

  const VolumeInfo& info() const override { return info_; }

  void Read(std::span<std::byte> slab) override {
    if (!options_.channel && channels() > 1) {
      throw Refusal(
          fmt::format("each voxel has {} channels: choose one with --channel", channels()));
    }
    source_->Read(slab);
  }

  Legend legend() const override {
    Legend legend = source_->legend();
    for (const auto& [label, style] : options_.legend) {
      LabelStyle& merged = legend[label];
      if (!style.name.empty()) merged.name = style.name;
      if (style.colour) merged.colour = style.colour;
    }
    return legend;
  }

  /// Compares the channels no sooner than this, so that a volume too large is refused unread.
  int channels() const override {
    if (!channels_) channels_ = !options_.channel && IsGrey() ? 1 : source_->channels();
    return *channels_;
  }

  std::vector<std::string> notes() const override { return source_->notes(); }

 private:
  bool IsGrey() const {
    ReadOptions other = options_;
    for (int channel = 1; channel < source_->channels(); ++channel) {
      other.channel = channel;
      if (!HaveSameVoxels(*OpenInFormat(files_, options_), *OpenInFormat(files_, other))) {
        return false;
      }
    }
    return true;
  }

  ScratchFolder scratch_;
  std::vector<InputFile> files_;
  ReadOptions options_;
  std::unique_ptr<VolumeSource> source_;
  VolumeInfo info_;
  mutable std::optional<int> channels_;
};

}  // namespace

std::unique_ptr<VolumeSource> OpenVolume(std::span<const InputFile> files,
                                         const ReadOptions& options) {
  if (options.channel.value_or(0) < 0) throw Refusal("channels count from 0");
  return std::make_unique<OpenedVolume>(files, options);
}

}  // namespace tomoseg
