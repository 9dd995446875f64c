#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "engine/core/voxel_type.h"
#include "engine/dicom/frame_decoder.h"
#include "engine/dicom/grid.h"
#include "engine/dicom/stack.h"

namespace tomoseg::dicom {

/// Makes a grid's planes, front to back, from a stack's frames. Both must outlive it.
///
/// A plane that coincides with a frame is a copy of it. Others are interpolated linearly, leaving
/// padding out. A voxel that is mostly padding, or outside the frames, is `background`.
class Resampler {
 public:
  Resampler(const Stack& stack, const Grid& grid, float background)
      : stack_(stack), grid_(grid), background_(background), window_(stack.frames) {}

  /// Fills `slab` with the next planes, as float32 or as int16 (rounded).
  void Read(VoxelType type, std::span<std::byte> slab);
  /// Whether int16 can hold every pixel of the frames that have been decoded so far.
  bool frames_fit_int16() const { return window_.fits_int16(); }

 private:
  /// The frames on either side of a plane, which are the same if it lies on one.
  struct Blend {
    int64_t below = 0;
    int64_t above = 0;
    double weight_above = 0;
  };

  Blend BlendOf(int64_t plane) const;
  std::vector<float> Interpolate(const Blend& blend) const;
  void Render(int64_t plane, VoxelType type, std::byte* target) const;

  const Stack& stack_;
  const Grid& grid_;
  float background_;
  FrameWindow window_;
  int64_t next_plane_ = 0;
};

}  // namespace tomoseg::dicom
