#include "engine/seeds/placement.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/error.h"

namespace tomoseg {
namespace {

Point Nearest(Vec3 at, int64_t time) {
  const auto round = [](double value) { return std::llround(std::clamp(value, -1e15, 1e15)); };
  return {round(at.x), round(at.y), round(at.z), time};
}

/// Whether the geometry is only what a program fills in when it is given a bare array, and perhaps
/// the spacing of `other`.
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

/// Many programs copy a file's numbers and drop their unit. The seeds' lengths are then scaled by
/// the other file's unit, if that brings the two voxel sizes closer.
double UnitCorrection(const Geometry& seeds, const Geometry& image) {
  if (seeds.unit != Geometry::Unit::kUnstated && image.unit != Geometry::Unit::kUnstated) return 1;
  const double factor = MillimetresPer(image.unit) / MillimetresPer(seeds.unit);
  const double ratio = seeds.SpacingMm(0) / image.SpacingMm(0);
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

/// Whether the seeds fill the same box as the image, in whatever order of axes.
bool FillsImage(const Affine& to_image, const Shape& seeds, const Shape& image) {
  const Vec3 half = {0.5, 0.5, 0.5};
  const Vec3 a = to_image(half * -1);
  const Vec3 b = to_image(ToVec3(seeds.size) - half);
  for (int axis = 0; axis < 3; ++axis) {
    if (std::abs(std::min(a[axis], b[axis]) + 0.5) > 0.1) return false;
    if (std::abs(std::max(a[axis], b[axis]) + 0.5 - image[axis]) > 0.1) return false;
  }
  return true;
}

/// Whether some axis of the seeds drifts across a plane of the image from end to end.
bool IsOblique(const Affine& to_image, const Shape& shape) {
  for (int axis = 0; axis < 3; ++axis) {
    const Vec3 step = to_image.steps[axis];
    const double along = std::max({std::abs(step.x), std::abs(step.y), std::abs(step.z)});
    const double across = std::abs(step.x) + std::abs(step.y) + std::abs(step.z) - along;
    if (across * (shape[axis] - 1) > 0.5) return true;
  }
  return false;
}

/// From the seed file's indices to the image's; nothing if they are the same.
std::optional<Affine> SeedsToImage(const VolumeInfo& seeds, const VolumeInfo& image,
                                   std::vector<std::string>& notes) {
  const double unit = UnitCorrection(seeds.geometry, image.geometry);
  const auto between = [&](const Affine& from, const Affine& to) {
    return to.Inverse() * Affine::Scaling({unit, unit, unit}) * from;
  };
  const Geometry& from = seeds.geometry;
  const Geometry& to = image.geometry;

  const bool same_size =
      std::equal(seeds.shape.size.begin(), seeds.shape.size.begin() + 3, image.shape.size.begin());
  for (const Affine& a : {from.to_patient, from.to_scanner.value_or(from.to_patient)}) {
    for (const Affine& b : {to.to_patient, to.to_scanner.value_or(to.to_patient)}) {
      if (same_size && IsIdentity(between(a, b), seeds.shape)) return std::nullopt;
    }
  }

  const Affine physical = between(from.to_patient, to.to_patient);
  const bool both_placed =
      from.known == Geometry::Known::kPlacement && to.known == Geometry::Known::kPlacement;
  // A geometry that looks like a placeholder is meant if the image has one too, or it fits exactly.
  const bool has_geometry =
      both_placed && (!IsPlaceholder(from, to) || FillsImage(physical, seeds.shape, image.shape) ||
                      (!same_size && IsPlaceholder(to, to)));
  if (has_geometry) {
    notes.emplace_back("the seeds lie on another grid and were placed by physical position");
    return physical;
  }
  if (!same_size) {
    throw Refusal(fmt::format(
        "the seeds are {} and the image is {}, with no geometry to place one in the other",
        ToString(seeds.shape), ToString(image.shape)));
  }
  notes.emplace_back("the seeds were placed by index, as a file has no geometry of its own");
  return std::nullopt;
}

int64_t FirstTimePoint(const Shape& seeds, const Shape& image, std::optional<int64_t> asked) {
  if (seeds[kTimeAxis] > 1) {
    if (seeds[kTimeAxis] != image[kTimeAxis]) {
      throw Refusal(fmt::format("the seeds have {} time points and the image has {}",
                                seeds[kTimeAxis], image[kTimeAxis]));
    }
    if (asked) throw Refusal("the seeds have a time axis of their own: leave out --from");
    return 0;
  }
  if (!asked && image[kTimeAxis] > 1) {
    throw Refusal(fmt::format(
        "the image has {} time points and the seeds none: say which they belong to with --from",
        image[kTimeAxis]));
  }
  if (asked.value_or(0) >= image[kTimeAxis]) {
    throw Refusal(fmt::format("--from {} is past the image's last time point, {}", *asked,
                              image[kTimeAxis] - 1));
  }
  return asked.value_or(0);
}

/// Calls `use(index, label)` for each voxel of the file that is not zero.
template <typename Use>
void ForEachLabelled(VolumeSource& seeds, const Use& use) {
  ForEachSlab(seeds, [&](int64_t first, const VolumeView& slab) {
    slab.Visit([&](const auto* voxels) {
      for (int64_t i = 0, count = slab.shape.Count(); i < count; ++i) {
        if (voxels[i] == 0) continue;
        const auto value = static_cast<double>(voxels[i]);
        if (value < 0 || value >= kLabelCount || value != std::floor(value)) {
          throw Refusal(fmt::format(
              "the seeds hold the value {:g}: labels are whole numbers from 0 to 65,535", value));
        }
        use(first + i, static_cast<Label>(value));
      }
    });
  });
}

void Add(Marks& marks, int64_t index, Label label) {
  if (std::ssize(marks.all()) == kMaxSeeds) {
    throw Refusal(Refusal::Kind::kTooLarge, fmt::format("there are over {} seeds", kMaxSeeds));
  }
  marks.Add(index, label);
}

/// Marks the image's voxels whose centres lie in the seed file's voxel `at`. False if none does.
bool Cover(Marks& marks, const Affine& to_image, const Affine& to_seeds, const Point& at,
           Label label) {
  Vec3 reach;
  for (int row = 0; row < 3; ++row) {
    for (const Vec3& step : to_image.steps) reach[row] += std::abs(step[row]) / 2;
  }
  const Vec3 centre = to_image(ToVec3(at));
  Point low = Nearest(centre - reach, at[kTimeAxis]);
  Point high = Nearest(centre + reach, at[kTimeAxis]);
  for (int axis = 0; axis < 3; ++axis) {
    low[axis] = std::max<int64_t>(low[axis], 0);
    high[axis] = std::min(high[axis], marks.shape()[axis] - 1);
  }
  bool covered = false;
  Point to = low;
  for (to[2] = low[2]; to[2] <= high[2]; ++to[2]) {
    for (to[1] = low[1]; to[1] <= high[1]; ++to[1]) {
      for (to[0] = low[0]; to[0] <= high[0]; ++to[0]) {
        if (Nearest(to_seeds(ToVec3(to)), at[kTimeAxis]) != at) continue;
        Add(marks, marks.shape().Index(to), label);
        covered = true;
      }
    }
  }
  return covered;
}

}  // namespace

PlacedMarks PlaceMarks(VolumeSource& seeds, const VolumeInfo& image,
                       std::optional<int64_t> time_point) {
  const Shape shape = seeds.info().shape;
  const int64_t first_time = FirstTimePoint(shape, image.shape, time_point);
  PlacedMarks placed{Marks(image.shape)};
  const std::optional<Affine> mapping = SeedsToImage(seeds.info(), image, placed.notes);
  if (!mapping) {
    const int64_t offset = first_time * image.shape.Stride(kTimeAxis);
    ForEachLabelled(seeds,
                    [&](int64_t index, Label label) { Add(placed.marks, offset + index, label); });
    return placed;
  }

  const Affine& to_image = *mapping;
  placed.oblique = IsOblique(to_image, shape);
  const Affine to_seeds = to_image.Inverse();
  // Seeds finer than the image that cover no centre go to their nearest voxel, if it stays free.
  Marks between_centres(image.shape);
  ForEachLabelled(seeds, [&](int64_t index, Label label) {
    const Point at = Moved(shape.At(index), kTimeAxis, first_time);
    const Point nearest = Nearest(to_image(ToVec3(at)), at[kTimeAxis]);
    if (!image.shape.Contains(nearest)) {
      throw Refusal(fmt::format(
          "seeds lie outside the image: by the two files' geometry, label {} falls on voxel "
          "({}, {}, {}) of an image of {}",
          label, nearest[0], nearest[1], nearest[2], ToString(image.shape)));
    }
    if (!Cover(placed.marks, to_image, to_seeds, at, label)) {
      Add(between_centres, image.shape.Index(nearest), label);
    }
  });
  for (const Seed seed : between_centres.all()) Add(placed.marks, seed.index, seed.label);
  return placed;
}

}  // namespace tomoseg
