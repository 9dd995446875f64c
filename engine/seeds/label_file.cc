#include "engine/seeds/label_file.h"

#include <fmt/format.h>

#include "base/error.h"
#include "engine/core/own_frame.h"

namespace tomoseg {
namespace {

/// Many programs copy a file's numbers and drop their unit. The labels' lengths are then scaled by
/// the other file's unit, if that brings the two voxel sizes closer.
double UnitCorrection(const Geometry& file, const Geometry& image) {
  if (file.unit != Geometry::Unit::kUnstated && image.unit != Geometry::Unit::kUnstated) return 1;
  const double factor = MillimetresPer(image.unit) / MillimetresPer(file.unit);
  const double ratio = file.SpacingMm(0) / image.SpacingMm(0);
  return std::abs(std::log(ratio * factor)) < std::abs(std::log(ratio)) ? factor : 1;
}

/// Whether `to_image` moves no voxel of `shape` by more than a rounding error.
bool IsIdentity(const Affine& to_image, const Shape& shape) {
  double shift = Norm(to_image.origin);
  for (int axis = 0; axis < 3; ++axis) {
    shift += Norm(to_image.steps[axis] - Affine().steps[axis]) * (shape[axis] - 1);
  }
  return shift < 0.4;
}

/// Whether the file fills the same box as the image, in whatever order of axes.
bool FillsImage(const Affine& to_image, const Shape& file, const Shape& image) {
  const Vec3 half = {0.5, 0.5, 0.5};
  const Vec3 a = to_image(half * -1);
  const Vec3 b = to_image(ToVec3(file.size) - half);
  for (int axis = 0; axis < 3; ++axis) {
    if (std::abs(std::min(a[axis], b[axis]) + 0.5) > 0.1) return false;
    if (std::abs(std::max(a[axis], b[axis]) + 0.5 - image[axis]) > 0.1) return false;
  }
  return true;
}

/// Even where an orientation is missing, an origin places a crop: a file that has the image's
/// voxels and starts at a later one. An origin of 0 may only have been forgotten.
bool IsCrop(const Affine& to_image, const Geometry& file, const Geometry& image) {
  if (std::min(file.known, image.known) == Geometry::Known::kNothing) return false;
  if (file.to_patient.origin == Vec3{}) return false;
  const Vec3 corner = ToVec3(NearestVoxel(to_image.origin));
  const auto is_same = [](Vec3 a, Vec3 b) { return Norm(a - b) < 1e-3; };
  return corner != Vec3{} && Norm(to_image.origin - corner) < 0.1 &&
         std::ranges::equal(to_image.steps, Affine().steps, is_same);
}

}  // namespace

bool IsPlaceholder(const Geometry& geometry, const Geometry& other) {
  const Affine& affine = geometry.to_patient;
  if (affine.origin != Vec3{}) return false;
  // The identity of NIfTI's RAS has x and y negative in LPS.
  const double sign = affine.steps[0].x < 0 ? -1 : 1;
  const double unit = MillimetresPer(geometry.unit);
  const auto is_scaling = [&](Vec3 spacing) {
    const Affine expected = Affine::Scaling({sign * spacing.x, sign * spacing.y, spacing.z});
    return std::ranges::equal(affine.steps, expected.steps,
                              [](Vec3 a, Vec3 b) { return Norm(a - b) <= 1e-4 * Norm(b); });
  };
  return is_scaling({unit, unit, unit}) ||
         is_scaling({other.SpacingMm(0), other.SpacingMm(1), other.SpacingMm(2)});
}

std::optional<Affine> MapToImage(const VolumeInfo& file, const VolumeInfo& image,
                                 std::string_view noun, std::vector<std::string>& notes) {
  const double unit = UnitCorrection(file.geometry, image.geometry);
  const auto between = [&](const Affine& from, const Affine& to) {
    return to.Inverse() * Affine::Scaling({unit, unit, unit}) * from;
  };
  const Geometry& from = file.geometry;
  const Geometry& to = image.geometry;

  const bool same_size =
      std::equal(file.shape.size.begin(), file.shape.size.begin() + 3, image.shape.size.begin());
  for (const Affine& a : {from.to_patient, from.to_scanner.value_or(from.to_patient)}) {
    for (const Affine& b : {to.to_patient, to.to_scanner.value_or(to.to_patient)}) {
      if (same_size && IsIdentity(between(a, b), file.shape)) return std::nullopt;
    }
  }

  const Affine physical = between(from.to_patient, to.to_patient);
  const bool both_placed =
      from.known == Geometry::Known::kPlacement && to.known == Geometry::Known::kPlacement;
  // A geometry that looks like a placeholder is meant if the image has one too, or it fits exactly.
  const bool has_geometry =
      both_placed && (!IsPlaceholder(from, to) || FillsImage(physical, file.shape, image.shape) ||
                      (!same_size && IsPlaceholder(to, to)));
  const bool share_frame = HasOwnFrame(from) && HasOwnFrame(to) &&
                           (!same_size || FillsImage(physical, file.shape, image.shape));
  if (has_geometry || share_frame || (!same_size && IsCrop(physical, from, to))) {
    notes.push_back(
        fmt::format("the {} lie on another grid and were placed by physical position", noun));
    return physical;
  }
  if (!same_size) {
    throw Refusal(
        fmt::format("the {} are {} and the image is {}, with no geometry to place one in the other",
                    noun, ToString(file.shape), ToString(image.shape)));
  }
  notes.push_back(
      fmt::format("the {} were placed by index, as a file has no geometry of its own", noun));
  return std::nullopt;
}

int64_t FirstTimePoint(const Shape& file, const Shape& image, std::optional<int64_t> asked,
                       std::string_view noun) {
  if (file[kTimeAxis] > 1) {
    if (file[kTimeAxis] != image[kTimeAxis]) {
      throw Refusal(fmt::format("the {} have {} time points and the image has {}", noun,
                                file[kTimeAxis], image[kTimeAxis]));
    }
    if (asked) {
      throw Refusal(fmt::format("the {} have a time axis of their own: leave out --from", noun));
    }
    return 0;
  }
  if (!asked && image[kTimeAxis] > 1) {
    throw Refusal(fmt::format(
        "the image has {} time points and the {} none: say which they belong to with --from",
        image[kTimeAxis], noun));
  }
  if (asked.value_or(0) >= image[kTimeAxis]) {
    throw Refusal(fmt::format("--from {} is past the image's last time point, {}", *asked,
                              image[kTimeAxis] - 1));
  }
  return asked.value_or(0);
}

Point VoxelInImage(const Affine& to_image, const Point& at, Label label, const Shape& image,
                   std::string_view noun) {
  const Point nearest = NearestVoxel(to_image(ToVec3(at)), at[kTimeAxis]);
  if (image.Contains(nearest)) return nearest;
  throw Refusal(
      fmt::format("{} lie outside the image: by the two files' geometry, label {} falls on voxel "
                  "({}, {}, {}) of an image of {}",
                  noun, label, nearest[0], nearest[1], nearest[2], ToString(image)));
}

void RefuseValue(double value, std::string_view noun) {
  throw Refusal(fmt::format("the {} hold the value {:g}: labels are whole numbers from 0 to 65,535",
                            noun, value));
}

}  // namespace tomoseg
