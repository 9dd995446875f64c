#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/error.h"
#include "engine/dicom/instance.h"

namespace tomoseg::dicom {

/// How far a position may be off by rounding alone, among samples that are `spacing_mm` apart.
/// Scanners write as few as one decimal, so the difference of two positions can be 0.1 mm off.
inline double ToleranceMm(double spacing_mm) { return std::min(0.11, spacing_mm / 4); }

/// Parallel frames of one size, in order.
struct Stack {
  /// Along the frames' normal, and then in time.
  std::vector<FrameRef> frames;
  int64_t slices = 0;
  int64_t time_points = 1;
  /// Zero if unknown or uneven.
  double time_step_s = 0;
  std::vector<std::string> notes;

  /// The distance of a slice from the first, along their normal.
  double HeightMm(int64_t slice) const;
  /// The distance between slices, of which there are several, if only rounding makes it vary.
  std::optional<double> EvenStepMm() const;
};

/// The refusal of frames that may make a volume for each acquisition, though not one together.
class SeveralAcquisitions : public Refusal {
 public:
  explicit SeveralAcquisitions(std::span<const int> acquisitions);
};

/// The distinct acquisition numbers, ascending.
std::vector<int> AcquisitionsOf(std::span<const FrameRef> frames);

/// Orders `frames`, of which there is at least one, by their own positions and times. Refuses them
/// unless they make one volume with the same slices at each time point.
Stack StackFrames(std::vector<FrameRef> frames);

}  // namespace tomoseg::dicom
