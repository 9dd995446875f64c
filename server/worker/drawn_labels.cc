#include "server/worker/drawn_labels.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "engine/core/time_points.h"
#include "engine/io/formats.h"
#include "engine/seeds/label_file.h"
#include "server/jobs/readings.h"
#include "server/worker/outputs.h"

namespace tomoseg {
namespace {

bool HaveSameSize(const VolumeInfo& a, const VolumeInfo& b) {
  return OneTimePoint(a).shape == OneTimePoint(b).shape;
}

/// Labels that were drawn on the image as its file has it move with it when the user replaces its
/// geometry. Those that have the new voxel size stay.
Geometry FollowImage(const VolumeInfo& labels, const VolumeInfo& stated, const Geometry& image) {
  Geometry geometry = labels.geometry;
  std::vector<std::string> notes;
  if (HaveSameSize(labels, stated) && !MapToImage(labels, stated, "labels", notes)) {
    if (notes.empty()) return image;
    geometry.known = Geometry::Known::kNothing;
    return geometry;
  }
  const auto misfit = [&](const Geometry& other) {
    return std::abs(std::log(geometry.VoxelVolumeMm3() / other.VoxelVolumeMm3()));
  };
  if (misfit(stated.geometry) > misfit(image)) return geometry;
  geometry.to_patient =
      image.to_patient * stated.geometry.to_patient.Inverse() * geometry.to_patient;
  geometry.to_scanner.reset();
  return geometry;
}

/// Amira and Slicer lay labels over an image by position, and may give the image another than we
/// do: Amira takes the voxel size that its user types, and Slicer makes one up for a TIFF. Labels
/// from the program that the result is for, which fit the image by index alone, show which.
bool ShowWhereResultBelongs(const Task& task, const std::string& role, const VolumeInfo& labels,
                            const VolumeInfo& image) {
  const std::vector<InputFile>& files = task.inputs.at(role);
  if (ReadingOf(task.spec, role).has_raw() || !HaveSameSize(labels, image)) return false;
  const bool is_for_amira = task.spec.format() == v1::FORMAT_AMIRA && HoldsVolume(files) &&
                            &ReaderOf(files) == &kAmiraReader;
  const bool is_for_slicer = task.spec.format() == v1::FORMAT_SLICER_SEGMENTATION &&
                             labels.geometry.known == Geometry::Known::kPlacement &&
                             image.geometry.known != Geometry::Known::kPlacement;
  std::vector<std::string> notes;
  return (is_for_amira || is_for_slicer) && !MapToImage(labels, image, "labels", notes) &&
         !notes.empty();
}

}  // namespace

DrawnLabels::DrawnLabels(Task& task, std::string role, std::unique_ptr<VolumeSource> file,
                         const VolumeInfo& stated, const VolumeInfo& image)
    : task_(task),
      role_(std::move(role)),
      file_(std::move(file)),
      info_(file_->info()),
      unread_bytes_(info_.Bytes()) {
  if (!ReadingOf(task.spec, role_).has_channel() && file_->channels() > 1) {
    throw Refusal(fmt::format(
        "it has {} channels or colours, and labels have one: save the labels' values, or say {}",
        file_->channels(), role_ == "image" ? "--channel" : "--labels-channel"));
  }
  Geometry& geometry = info_.geometry;
  if (stated.geometry.to_patient != image.geometry.to_patient) {
    if (!ReadingOf(task.spec, role_).has_placement()) {
      geometry = FollowImage(info_, stated, image.geometry);
    }
  } else if (ShowWhereResultBelongs(task, role_, info_, image)) {
    task.scratch.Save(kDrawnGeometry, geometry);
    task.Note(
        "the result has the geometry of the labels that were sent, so that it lies where they do");
  }
}

void DrawnLabels::Read(std::span<std::byte> slab) {
  file_->Read(slab);
  unread_bytes_ -= std::ssize(slab);
  if (unread_bytes_ > 0) return;
  for (const std::string& note : file_->notes()) task_.Note(note);
}

}  // namespace tomoseg
