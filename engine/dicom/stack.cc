#include "engine/dicom/stack.h"

#include <fmt/format.h>

#include <cmath>
#include <optional>
#include <set>

namespace tomoseg::dicom {
namespace {

/// The frames that lie in one plane.
using Level = std::vector<FrameRef>;

bool HaveSameLattice(const FrameRef& a, const FrameRef& b) {
  const PixelFormat& format = a.instance->format;
  const auto agree = [](Vec3 step_mm, Vec3 other_mm, int64_t count) {
    return Norm(step_mm - other_mm) * count <= Norm(step_mm) / 4;  // At the far edge.
  };
  return format.columns == b.instance->format.columns && format.rows == b.instance->format.rows &&
         agree(a->column_step_mm, b->column_step_mm, format.columns) &&
         agree(a->row_step_mm, b->row_step_mm, format.rows);
}

/// Blames the acquisitions if choosing one of them could help, and else `cause`.
[[noreturn]] void RefuseMixture(std::span<const FrameRef> frames, const std::string& cause) {
  const std::vector<int> acquisitions = AcquisitionsOf(frames);
  if (acquisitions.size() > 1 && 2 * acquisitions.size() <= frames.size()) {
    throw SeveralAcquisitions(acquisitions);
  }
  throw Refusal(cause);
}

std::vector<Level> SplitIntoLevels(std::vector<FrameRef> frames) {
  const Frame first = *frames.front();
  const Vec3 normal = first.Normal();
  const auto height_mm = [&](const FrameRef& frame) { return Dot(frame->position_mm, normal); };
  std::ranges::sort(frames, {}, height_mm);
  const double tolerance_mm =
      ToleranceMm(first.thickness_mm > 0 ? first.thickness_mm : Norm(first.column_step_mm));
  std::vector<Level> levels;
  for (const FrameRef& frame : frames) {
    if (levels.empty() || height_mm(frame) - height_mm(levels.back().front()) > tolerance_mm) {
      levels.emplace_back();
    }
    levels.back().push_back(frame);
  }
  return levels;
}

/// Whether some acquisition comes back after another has begun. Acquisitions that follow each other
/// along the patient are one scan, made in steps.
bool AcquisitionsAlternate(std::span<const FrameRef> slices) {
  std::set<std::optional<int>> seen;
  for (size_t i = 0; i < slices.size(); ++i) {
    const std::optional<int> acquisition = slices[i]->acquisition;
    if (!seen.insert(acquisition).second && acquisition != slices[i - 1]->acquisition) return true;
  }
  return false;
}

/// Whether `clock` gives each of a level's frames a time of its own.
bool TellsApart(Clock clock, const Level& level) {
  std::set<double> times;
  for (const FrameRef& frame : level) {
    if (!frame->times[clock] || !times.insert(*frame->times[clock]).second) return false;
  }
  // Any two acquisitions differ in measured times, so between them only a declared phase counts.
  return clock < kCardiacDelayMs || AcquisitionsOf(level).size() <= 1;
}

std::optional<Clock> FindClock(std::span<const Level> levels) {
  for (int index = 0; index < kClockCount; ++index) {
    const auto clock = static_cast<Clock>(index);
    if (std::ranges::all_of(levels, [&](const Level& level) { return TellsApart(clock, level); })) {
      return clock;
    }
  }
  return std::nullopt;
}

/// The step of `clock` from each frame of `level` to the next, if it is even.
std::optional<double> EvenTimeStep(Clock clock, const Level& level) {
  constexpr double kMostJitter = 0.25;
  const auto time = [&](size_t i) { return level[i]->times[clock].value_or(std::nan("")); };
  const double step = (time(level.size() - 1) - time(0)) / (level.size() - 1);
  for (size_t i = 1; i < level.size(); ++i) {
    const bool is_even = std::abs(time(i) - time(i - 1) - step) < kMostJitter * step;
    if (!is_even) return std::nullopt;
  }
  return step;
}

/// Sorts each level by `clock`, and sets what `stack` says about time.
void OrderInTime(Clock clock, std::span<Level> levels, Stack& stack) {
  const auto time = [&](const FrameRef& frame) { return *frame->times[clock]; };
  for (Level& level : levels) std::ranges::sort(level, {}, time);
  const Level& first = levels.front();
  for (const Level& level : levels) {
    // Measured times differ from slice to slice, but declared phases may not.
    if (level.size() != first.size() ||
        (clock < kCardiacDelayMs && !std::ranges::equal(level, first, {}, time, time))) {
      throw Refusal("some slices of the 4D series lack a time point: send the whole series");
    }
  }
  stack.time_points = std::ssize(first);
  if (clock == kAcquisitionTimeMs) {
    stack.notes.emplace_back("repeated slices were taken for time points, by acquisition time");
  }
  if (!EvenTimeStep(clock, first)) {
    stack.notes.emplace_back("the time points are unevenly spaced, or some are missing");
    return;
  }
  for (const Clock measured : {kCardiacDelayMs, kRespiratoryDelayMs, kAcquisitionTimeMs}) {
    if (const std::optional<double> step_ms = EvenTimeStep(measured, first)) {
      stack.time_step_s = *step_ms / 1000;
      return;
    }
  }
}

}  // namespace

double Stack::HeightMm(int64_t slice) const {
  return Dot(frames[slice]->position_mm - frames[0]->position_mm, frames[0]->Normal());
}

std::optional<double> Stack::EvenStepMm() const {
  const double step_mm = HeightMm(slices - 1) / (slices - 1);
  for (int64_t slice = 1; slice < slices; ++slice) {
    if (std::abs(HeightMm(slice) - slice * step_mm) > ToleranceMm(step_mm)) return std::nullopt;
  }
  return step_mm;
}

SeveralAcquisitions::SeveralAcquisitions(std::span<const int> acquisitions)
    : Refusal(fmt::format("the series holds {} acquisitions ({}): choose one with --acquisition N",
                          acquisitions.size(), fmt::join(acquisitions, ", "))) {}

std::vector<int> AcquisitionsOf(std::span<const FrameRef> frames) {
  std::set<int> numbers;
  for (const FrameRef& frame : frames) {
    if (frame->acquisition) numbers.insert(*frame->acquisition);
  }
  return {numbers.begin(), numbers.end()};
}

Stack StackFrames(std::vector<FrameRef> frames) {
  if (frames.size() == 1) throw Refusal("the series holds a single slice, which is no volume");
  for (const FrameRef& frame : frames) {
    if (!HaveSameLattice(frames.front(), frame)) {
      RefuseMixture(frames, "the slices differ in size, pixel spacing or orientation: no volume");
    }
  }

  std::vector<Level> levels = SplitIntoLevels(frames);
  Stack stack{.slices = std::ssize(levels)};
  if (levels.size() < frames.size()) {
    const std::optional<Clock> clock = FindClock(levels);
    if (!clock) {
      RefuseMixture(frames,
                    "different images share a position and no time tells them apart (echoes or "
                    "reconstructions): send one set of them");
    }
    OrderInTime(*clock, levels, stack);
  }
  for (int64_t time = 0; time < stack.time_points; ++time) {
    for (const Level& level : levels) stack.frames.push_back(level[time]);
  }
  if (stack.time_points == 1 && AcquisitionsAlternate(stack.frames)) {
    // MR interleaves evenly on purpose. Anything else is two passes over the patient.
    if (frames.front().instance->modality != "MR" || !stack.EvenStepMm()) {
      RefuseMixture(frames, "the slices of different acquisitions alternate: send one of them");
    }
    stack.notes.emplace_back("the slices of several acquisitions were interleaved");
  }
  return stack;
}

}  // namespace tomoseg::dicom
