#include "engine/vertebra/carving/morphology.h"

#include <algorithm>
#include <cmath>
#include <functional>

namespace tomoseg::carving {

std::vector<BallRow> Ball(double diameter_mm) {
  const double radius = diameter_mm / 2 / kVoxelMm;
  const int most = static_cast<int>(radius);
  std::vector<BallRow> rows;
  for (int dz = -most; dz <= most; ++dz) {
    for (int dy = -most; dy <= most; ++dy) {
      const double reach_squared = radius * radius - dy * dy - dz * dz;
      if (reach_squared >= 0) rows.push_back({dy, dz, static_cast<int>(std::sqrt(reach_squared))});
    }
  }
  std::ranges::sort(rows, std::greater(), &BallRow::reach);
  return rows;
}

}  // namespace tomoseg::carving
