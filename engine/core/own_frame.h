#pragma once

// Amira and MRC files place their voxels in a frame that says nothing of how a patient lies. Two
// such files can be placed in one another, but not in a file that is placed in a patient.

#include "engine/core/geometry.h"

namespace tomoseg {

/// NIfTI's code for a space that is shared with some other file.
inline constexpr int kAlignedSpaceCode = 2;

inline void SetOwnFrame(Geometry& geometry) {
  geometry.known = Geometry::Known::kSpacing;
  geometry.space_code = kAlignedSpaceCode;
}

inline bool HasOwnFrame(const Geometry& geometry) {
  return geometry.known == Geometry::Known::kSpacing && geometry.space_code == kAlignedSpaceCode;
}

}  // namespace tomoseg
