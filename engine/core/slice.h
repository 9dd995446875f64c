#pragma once

#include <compare>
#include <cstdint>

#include "engine/core/shape.h"

namespace tomoseg {

/// A plane of one time point; or, when `axis` is time, the whole time point.
struct Slice {
  int axis = 2;
  int64_t time = 0;
  int64_t index = 0;

  static Slice Through(const Point& at, int axis) { return {axis, at[kTimeAxis], at[axis]}; }
  auto operator<=>(const Slice&) const = default;
};

}  // namespace tomoseg
