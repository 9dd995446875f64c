#include "engine/dicom/seg_layout.h"

#include <dcmtk/dcmdata/dctag.h>
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>

#include "engine/dicom/own_objects.h"
#include "engine/dicom/stack.h"

namespace tomoseg::dicom {
namespace {

constexpr uint16_t kPrivateGroup = 0x0063, kCreatorElement = 0x0010, kLayoutElement = 0x1001;
/// The record is doubles: four sizes, three steps and the origin, the time step, and the slices.
constexpr size_t kNumbersBeforeSlices = 4 + 4 * 3 + 1;
/// Keeps the number of voxels far from overflow.
constexpr double kMostVoxels = 1e12;
/// Bounds the empty slices that a stated spacing can conjure.
constexpr double kMostSlices = 1e6;

/// The heights of the frames along their normal, ascending, with each plane once.
std::vector<double> HeightsMm(std::span<const Frame> frames) {
  std::vector<double> heights_mm;
  for (const Frame& frame : frames) {
    heights_mm.push_back(Dot(frame.position_mm - frames[0].position_mm, frames[0].Normal()));
  }
  std::ranges::sort(heights_mm);
  const double tolerance_mm = ToleranceMm(Norm(frames[0].column_step_mm)) / 10;
  const auto repeats =
      std::ranges::unique(heights_mm, [&](double a, double b) { return b - a <= tolerance_mm; });
  heights_mm.erase(repeats.begin(), repeats.end());
  return heights_mm;
}

/// The step near `guess_mm` of which all heights are multiples, if there is one.
std::optional<double> CommonStepMm(std::span<const double> heights_mm, double guess_mm) {
  if (guess_mm <= 0 || std::isnan(guess_mm)) return std::nullopt;
  if (heights_mm.size() == 1) return guess_mm;
  std::vector<double> planes = {0};
  for (size_t i = 1; i < heights_mm.size(); ++i) {
    const double steps = std::round((heights_mm[i] - heights_mm[i - 1]) / guess_mm);
    if (steps == 0) return std::nullopt;
    planes.push_back(planes.back() + steps);
  }
  const double step_mm = (heights_mm.back() - heights_mm.front()) / planes.back();
  const double tolerance_mm = ToleranceMm(step_mm);
  if (planes.back() > kMostSlices || std::abs(step_mm - guess_mm) > tolerance_mm) {
    return std::nullopt;
  }
  for (size_t i = 0; i < planes.size(); ++i) {
    const double error_mm = heights_mm[i] - heights_mm.front() - planes[i] * step_mm;
    if (std::abs(error_mm) > tolerance_mm) return std::nullopt;
  }
  return step_mm;
}

std::optional<double> ChooseStepMm(std::span<const double> heights_mm, double spacing_mm,
                                   double thickness_mm, std::vector<std::string>& notes) {
  if (const auto stated_mm = CommonStepMm(heights_mm, std::abs(spacing_mm))) return stated_mm;
  double least_gap_mm = heights_mm.size() > 1 ? heights_mm.back() - heights_mm.front() : 1;
  for (size_t i = 1; i < heights_mm.size(); ++i) {
    least_gap_mm = std::min(least_gap_mm, heights_mm[i] - heights_mm[i - 1]);
  }
  for (const double guess_mm : {thickness_mm, least_gap_mm}) {
    if (const auto step_mm = CommonStepMm(heights_mm, guess_mm)) {
      notes.push_back(fmt::format(
          "the SEG states no slice spacing that fits its frames, so {:.4g} mm is assumed",
          *step_mm));
      return step_mm;
    }
  }
  return std::nullopt;
}

}  // namespace

SegLayout SegLayout::Of(const SourceSlices& source) {
  SegLayout layout{source.volume.shape, source.volume.geometry};
  const Affine to_index = layout.geometry.to_patient.Inverse();
  for (int64_t slice = 0; slice < source.shape[2]; ++slice) {
    layout.slice_planes.push_back(to_index(source.slices[slice].position_mm).z);
  }
  return layout;
}

void SegLayout::Record(Item dataset) const {
  std::vector<double> numbers(shape.size.begin(), shape.size.end());
  const auto& [steps, origin] = geometry.to_patient;
  for (const Vec3& v : {steps[0], steps[1], steps[2], origin}) {
    numbers.insert(numbers.end(), {v.x, v.y, v.z});
  }
  numbers.push_back(geometry.time_step_s);
  numbers.insert(numbers.end(), slice_planes.begin(), slice_planes.end());
  // As bytes, which are read the same after an archive has dropped the value representation.
  dataset.Set(DcmTagKey(kPrivateGroup, kCreatorElement), kProductName)
      .SetBytes(DcmTag(kPrivateGroup, kLayoutElement, EVR_OB), std::as_bytes(std::span(numbers)));
}

std::optional<SegLayout> SegLayout::Recorded(const Attributes& dataset) {
  if (dataset.Text(DcmTagKey(kPrivateGroup, kCreatorElement)) != kProductName) return std::nullopt;
  const std::span bytes = dataset.Bytes(DcmTagKey(kPrivateGroup, kLayoutElement));
  std::vector<double> numbers(bytes.size() / sizeof(double));
  if (numbers.size() <= kNumbersBeforeSlices) return std::nullopt;
  std::memcpy(numbers.data(), bytes.data(), numbers.size() * sizeof(double));
  if (!std::ranges::all_of(numbers, [](double n) { return std::isfinite(n); })) return std::nullopt;

  SegLayout layout;
  auto next = numbers.begin();
  double voxels = 1;
  for (int64_t& size : layout.shape.size) {
    voxels *= *next;
    if (*next < 1 || voxels > kMostVoxels) return std::nullopt;
    size = std::llround(*next++);
  }
  const auto next_vector = [&] { return Vec3{*next++, *next++, *next++}; };
  layout.geometry.to_patient = {{next_vector(), next_vector(), next_vector()}, next_vector()};
  layout.geometry.time_step_s = *next++;
  layout.slice_planes.assign(next, numbers.end());
  if (!std::isnormal(layout.geometry.VoxelVolumeMm3()) ||
      !std::ranges::is_sorted(layout.slice_planes)) {
    return std::nullopt;
  }
  return layout;
}

std::optional<SegLayout> SegLayout::Around(std::span<const Frame> frames, const PixelFormat& format,
                                           double spacing_mm, std::vector<std::string>& notes) {
  const Frame& first = frames.front();
  const auto step_mm = ChooseStepMm(HeightsMm(frames), spacing_mm, first.thickness_mm, notes);
  if (!step_mm) return std::nullopt;
  const auto height = [&](const Frame& frame) { return Dot(frame.position_mm, first.Normal()); };
  Affine to_patient{{first.column_step_mm, first.row_step_mm, first.Normal() * *step_mm},
                    std::ranges::min(frames, {}, height).position_mm};

  // The frames of a tilted series are shifted against each other, which widens the volume.
  const Affine to_index = to_patient.Inverse();
  Vec3 low, high;
  for (const Frame& frame : frames) {
    for (int axis = 0; axis < 3; ++axis) {
      const double index = NearestIndex(to_index(frame.position_mm)[axis]);
      low[axis] = std::min(low[axis], index);
      high[axis] = std::max(high[axis], index);
    }
  }
  to_patient.origin = to_patient(low);
  const Vec3 size = high - low + ToVec3({format.columns, format.rows, 1});
  if (size.x * size.y * size.z > kMostVoxels) return std::nullopt;
  SegLayout layout{{{std::llround(size.x), std::llround(size.y), std::llround(size.z), 1}},
                   {.to_patient = to_patient, .declared_axes = 3}};
  layout.slice_planes.resize(layout.shape[2]);
  std::iota(layout.slice_planes.begin(), layout.slice_planes.end(), 0);
  return layout;
}

std::optional<FramePlace> SegLayout::Place(const Frame& frame, const PixelFormat& format) const {
  const Affine to_index = geometry.to_patient.Inverse();
  const Vec3 origin = to_index(frame.position_mm);
  FramePlace place{SliceNear(origin.z)};
  const double off_slice_mm =
      std::abs(origin.z - slice_planes[place.slice]) * geometry.SpacingMm(2);
  if (off_slice_mm > ToleranceMm(geometry.SpacingMm(2))) return std::nullopt;

  // A step along x or y in either direction, unless the frame's strays from that at its far edge.
  const auto whole_step = [&](Vec3 step_mm, int64_t count) -> std::optional<Vec3> {
    const Vec3 step = to_index.Direction(step_mm);
    const Vec3 whole = {std::round(step.x), std::round(step.y), 0};
    if (Norm(whole) == 1 && Norm(step - whole) * count <= 0.25) return whole;
    return std::nullopt;
  };
  const auto along_row = whole_step(frame.column_step_mm, format.columns);
  const auto along_column = whole_step(frame.row_step_mm, format.rows);
  if (!along_row || !along_column || Dot(*along_row, *along_column) != 0) return std::nullopt;

  const Vec3 first = {NearestIndex(origin.x), NearestIndex(origin.y), 0};
  const Vec3 last = first + *along_row * (format.columns - 1) + *along_column * (format.rows - 1);
  for (const Vec3& corner : {first, last}) {
    const bool is_inside =
        corner.x >= 0 && corner.x < shape[0] && corner.y >= 0 && corner.y < shape[1];
    if (!is_inside) return std::nullopt;
  }
  const auto distance = [&](Vec3 voxels) { return std::llround(voxels.x + voxels.y * shape[0]); };
  place.first = distance(first);
  place.column_step = distance(*along_row);
  place.row_step = distance(*along_column);
  return place;
}

int64_t SegLayout::SliceNear(double plane) const {
  auto above = std::ranges::lower_bound(slice_planes, plane);
  if (above == slice_planes.end() ||
      (above != slice_planes.begin() && plane - above[-1] < *above - plane)) {
    --above;
  }
  return above - slice_planes.begin();
}

}  // namespace tomoseg::dicom
