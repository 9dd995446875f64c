#pragma once

#include <array>
#include <cstdint>
#include <vector>

namespace tomoseg {

using Rgb = std::array<uint8_t, 3>;

/// A colour picture, row by row from the top.
struct Picture {
  int width = 0;
  int height = 0;
  std::vector<Rgb> pixels;
};

}  // namespace tomoseg
