#include "engine/dicom/grid.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <span>

namespace tomoseg::dicom {
namespace {

/// A step that is this much longer than another has room for a missing slice.
constexpr double kGapRatio = 1.5;

/// The distances between neighbouring slices, along their normal.
std::vector<double> StepsMm(const Stack& stack) {
  std::vector<double> steps_mm(stack.slices - 1);
  for (int64_t i = 0; i + 1 < stack.slices; ++i)
    steps_mm[i] = stack.HeightMm(i + 1) - stack.HeightMm(i);
  return steps_mm;
}

/// The step of the finest part of a series. An odd step where two parts meet does not count.
double FinestStepMm(std::span<const double> steps_mm) {
  std::vector<double> sorted_mm(steps_mm.begin(), steps_mm.end());
  std::ranges::sort(sorted_mm);
  double finest_mm = sorted_mm[(sorted_mm.size() - 1) / 2];
  const auto alike = [](double a_mm, double b_mm) {
    return std::abs(a_mm - b_mm) <= std::min(2 * ToleranceMm(a_mm), a_mm / 4);
  };
  for (size_t i = 1; i < steps_mm.size(); ++i) {
    if (alike(steps_mm[i], steps_mm[i - 1])) finest_mm = std::min(finest_mm, steps_mm[i]);
  }
  // The mean of its like is rid of the rounding in any one step.
  std::erase_if(sorted_mm, [&](double step_mm) { return !alike(step_mm, finest_mm); });
  return std::accumulate(sorted_mm.begin(), sorted_mm.end(), 0.0) / sorted_mm.size();
}

/// The steps in which slices are missing. A long step is no gap if it belongs to a part of the
/// series that has thicker slices, which leave no tissue out.
std::vector<size_t> FindGaps(const Stack& stack, std::span<const double> steps_mm) {
  constexpr double kMostStepPerThickness = 1.25;
  const double finest_mm = FinestStepMm(steps_mm);
  std::vector<size_t> gaps;
  for (size_t i = 0; i < steps_mm.size(); ++i) {
    const double neighbour_mm =
        std::max(i > 0 ? steps_mm[i - 1] : 0, i + 1 < steps_mm.size() ? steps_mm[i + 1] : 0);
    const double thickness_mm =
        std::max(stack.frames[i]->thickness_mm, stack.frames[i + 1]->thickness_mm);
    const bool stands_alone = steps_mm[i] > kGapRatio * neighbour_mm;
    const bool leaves_tissue_out = steps_mm[i] > kMostStepPerThickness * thickness_mm;
    if (steps_mm[i] > kGapRatio * finest_mm && (stands_alone || leaves_tissue_out)) {
      gaps.push_back(i);
    }
  }
  return gaps;
}

std::string DescribeGaps(const Stack& stack, std::span<const double> steps_mm,
                         std::span<const size_t> gaps) {
  const Vec3 at = stack.frames[gaps.front()]->position_mm;
  return fmt::format(
      "a gap of {:.4g} mm follows the slice at ({:g}, {:g}, {:g}) mm where the step is {:.4g} mm{}",
      steps_mm[gaps.front()], at.x, at.y, at.z, FinestStepMm(steps_mm),
      gaps.size() > 1 ? fmt::format(", the first of {} gaps", gaps.size()) : "");
}

/// The step between the grid's planes, which begin and end on a slice.
double ChoosePlaneStepMm(const Stack& stack, bool fill_gaps, std::vector<std::string>& notes) {
  const double thickness_mm = stack.frames.front()->thickness_mm;
  if (stack.slices == 1) {
    if (thickness_mm > 0) return thickness_mm;
    notes.emplace_back("the only slice states no thickness, so 1 mm is assumed");
    return 1;
  }
  const std::vector<double> steps_mm = StepsMm(stack);
  if (const std::vector<size_t> gaps = FindGaps(stack, steps_mm); !gaps.empty()) {
    const std::string description = DescribeGaps(stack, steps_mm, gaps);
    if (!fill_gaps) {
      throw Refusal(description + ": send the missing slices, or interpolate with --fill-gaps");
    }
    notes.push_back("missing slices were interpolated: " + description);
  } else if (const std::optional<double> step_mm = stack.EvenStepMm()) {
    if (thickness_mm > 0 && *step_mm > kGapRatio * thickness_mm) {
      notes.push_back(fmt::format("the slices are {:.4g} mm apart but only {:.4g} mm thick",
                                  *step_mm, thickness_mm));
    }
    return *step_mm;
  } else {
    const auto [least_mm, most_mm] = std::ranges::minmax(steps_mm);
    notes.push_back(fmt::format(
        "the slices are {:.4g} to {:.4g} mm apart and were resampled evenly", least_mm, most_mm));
  }
  const double length_mm = stack.HeightMm(stack.slices - 1);
  return length_mm / std::round(length_mm / FinestStepMm(steps_mm));
}

/// Moves all origins onto whole voxels along `axis` if rounding explains how far they are off.
void SnapOrigins(int axis, Grid& grid) {
  const double spacing_mm = grid.geometry.SpacingMm(axis);
  const auto is_near = [&](Vec3 origin) {
    return std::abs(origin[axis] - std::round(origin[axis])) * spacing_mm <=
           ToleranceMm(spacing_mm);
  };
  if (!std::ranges::all_of(grid.frame_origins, is_near)) return;
  for (Vec3& origin : grid.frame_origins) origin[axis] = std::round(origin[axis]);
}

std::string DescribeShear(const Stack& stack) {
  const Vec3 path_mm = stack.frames[stack.slices - 1]->position_mm - stack.frames[0]->position_mm;
  const Vec3 normal = stack.frames[0]->Normal();
  const double tilt_deg =
      std::atan2(Norm(Cross(path_mm, normal)), Dot(path_mm, normal)) * 180 / std::numbers::pi;
  return fmt::format(
      "the slices are shifted against each other (a tilt of {:.1f} degrees) and were resampled "
      "onto a right-angled grid",
      tilt_deg);
}

}  // namespace

Grid FitGrid(const Stack& stack, bool fill_gaps, int64_t most_voxels) {
  const Frame& first = *stack.frames.front();
  const PixelFormat& format = stack.frames.front().instance->format;
  Grid grid;
  Affine& to_patient = grid.geometry.to_patient;
  to_patient = {{first.column_step_mm, first.row_step_mm,
                 first.Normal() * ChoosePlaneStepMm(stack, fill_gaps, grid.notes)},
                first.position_mm};
  grid.geometry.time_step_s = stack.time_step_s;

  const Affine to_index = to_patient.Inverse();
  for (int64_t i = 0; i < std::ssize(stack.frames); ++i) {
    Vec3 origin = to_index(stack.frames[i]->position_mm);
    if (i >= stack.slices) origin.z = grid.frame_origins[i % stack.slices].z;  // One level.
    grid.frame_origins.push_back(origin);
  }
  for (int axis = 0; axis < 3; ++axis) SnapOrigins(axis, grid);

  // The grid is widened by the frames' shifts, so that no pixel is lost.
  Vec3 corner;
  Vec3 size = ToVec3({format.columns, format.rows});
  size.z = std::round(grid.frame_origins.back().z) + 1;
  for (int axis = 0; axis < 2; ++axis) {
    const auto [low, high] =
        std::ranges::minmax(grid.frame_origins, {}, [&](Vec3 origin) { return origin[axis]; });
    corner[axis] = std::round(low[axis]);
    size[axis] += std::round(high[axis]) - corner[axis];
  }
  if (size.x * size.y * size.z * stack.time_points > most_voxels) {
    throw Refusal(Refusal::Kind::kTooLarge,
                  fmt::format("the series would make a volume of over {} voxels", most_voxels));
  }
  grid.shape.size = {std::llround(size.x), std::llround(size.y), std::llround(size.z),
                     stack.time_points};
  to_patient.origin = to_patient(corner);

  bool is_sheared = false;
  for (int64_t i = 0; i < std::ssize(stack.frames); ++i) {
    Vec3& origin = grid.frame_origins[i];
    is_sheared = is_sheared || origin.x != 0 || origin.y != 0;
    grid.is_resampled = grid.is_resampled || origin != ToVec3({0, 0, i % stack.slices});
    origin = origin - corner;
  }
  if (is_sheared) grid.notes.push_back(DescribeShear(stack));
  return grid;
}

SourceSlices SourceSlicesOf(const Stack& stack, const Grid& grid) {
  const Instance& first = *stack.frames.front().instance;
  SourceSlices source{
      .shape = {{first.format.columns, first.format.rows, stack.slices, stack.time_points}},
      .column_step_mm = grid.geometry.to_patient.steps[0],
      .row_step_mm = grid.geometry.to_patient.steps[1],
      .study_uid = first.study_uid,
      .series_uid = first.series_uid,
      .frame_of_reference_uid = first.frame_of_reference_uid,
      .first_file = first.path,
      .thickness_mm = stack.frames.front()->thickness_mm,
      .is_even = stack.slices == 1 || stack.EvenStepMm(),
      .volume = {grid.shape, grid.geometry}};
  for (const FrameRef& frame : stack.frames) {
    const Instance& file = *frame.instance;
    source.slices.push_back({frame->position_mm, file.origin, frame.index, file.sop_class_uid,
                             file.sop_instance_uid, file.is_multiframe});
    source.may_be_lossy = source.may_be_lossy || file.may_be_lossy;
  }
  return source;
}

}  // namespace tomoseg::dicom
