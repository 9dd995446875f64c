#pragma once

// MRC2014 (Cheng 2015), and the CCP4 maps and older MRC files that share its header.

#include <cmath>
#include <cstdint>
#include <numbers>

#include "engine/core/geometry.h"

namespace tomoseg::mrc {

/// Columns, rows and sections are the file's axes; `axes` says which of the cell's each one is.
struct MrcHeader {
  std::array<int32_t, 3> size;
  int32_t mode;
  std::array<int32_t, 3> start;
  /// The number of voxels along each edge of the cell.
  std::array<int32_t, 3> samples;
  std::array<float, 3> cell_angstrom;
  std::array<float, 3> angles_degrees;
  /// Counting from 1.
  std::array<int32_t, 3> axes;
  float min, max, mean;
  int32_t space_group;
  int32_t extension_bytes;
  std::array<int32_t, 2> unused_a;
  std::array<char, 4> extension_type;
  int32_t version;
  std::array<int32_t, 10> unused_b;
  int32_t imod_stamp;
  int32_t imod_flags;
  std::array<int32_t, 9> unused_c;
  std::array<float, 3> origin_angstrom;
  std::array<char, 4> magic;
  std::array<uint8_t, 4> machine;
  float rms;
  int32_t label_count;
  std::array<char, 800> labels;
};
static_assert(sizeof(MrcHeader) == 1024);

enum Mode { kBytes = 0, kShorts = 1, kFloats = 2, kUnsignedShorts = 6, kHalves = 12, kRgb = 16 };
inline constexpr std::array<int32_t, 3> kPlainAxes = {1, 2, 3};
inline constexpr int kStackOfVolumes = 401;
inline constexpr double kAngstromMm = 1e-7;
inline constexpr double kDegree = std::numbers::pi / 180;

/// The unit vectors of the cell's edges: the first along x, and the second in the xy plane.
inline std::array<Vec3, 3> CellEdges(const std::array<float, 3>& angles_degrees) {
  std::array<double, 3> cosines{};
  for (int i = 0; i < 3; ++i) {
    const double angle = angles_degrees[i];
    cosines[i] = angle == 90 || angle == 0 ? 0 : std::cos(angle * kDegree);
  }
  const auto [alpha, beta, gamma] = cosines;
  const double sine = std::sqrt(1 - gamma * gamma);
  const double y = (alpha - beta * gamma) / sine;
  return {Vec3{1, 0, 0}, Vec3{gamma, sine, 0}, Vec3{beta, y, std::sqrt(1 - beta * beta - y * y)}};
}

}  // namespace tomoseg::mrc
