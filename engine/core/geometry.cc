#include "engine/core/geometry.h"

namespace tomoseg {

Affine Affine::operator*(const Affine& first) const {
  return {{Direction(first.steps[0]), Direction(first.steps[1]), Direction(first.steps[2])},
          (*this)(first.origin)};
}

Affine Affine::Inverse() const {
  Affine inverse;
  for (int row = 0; row < 3; ++row) {
    const Vec3 dual = Cross(steps[(row + 1) % 3], steps[(row + 2) % 3]) * (1 / Determinant());
    for (int column = 0; column < 3; ++column) inverse.steps[column][row] = dual[column];
  }
  inverse.origin = inverse.Direction(origin) * -1;
  return inverse;
}

Affine Affine::Scaling(Vec3 factors) {
  return {{Vec3{factors.x, 0, 0}, Vec3{0, factors.y, 0}, Vec3{0, 0, factors.z}}, {}};
}

double MillimetresPer(Geometry::Unit unit) {
  switch (unit) {
    case Geometry::Unit::kMetre:
      return 1e3;
    case Geometry::Unit::kMicrometre:
      return 1e-3;
    case Geometry::Unit::kNanometre:
      return 1e-6;
    default:
      return 1;
  }
}

}  // namespace tomoseg
