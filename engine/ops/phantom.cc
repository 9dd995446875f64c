#include "engine/ops/phantom.h"

#include <array>
#include <cmath>

#include "engine/core/random.h"

namespace tomoseg {
namespace {

constexpr Shape kShape{{96, 96, 64, 1}};
constexpr std::array kGreyOfLabel = {100, 260, 20, 180};
constexpr double kNoiseDeviation = 18;

/// `at` is in voxels from the centre.
uint8_t TrueLabel(Vec3 at) {
  if (Norm(at - Vec3{-6, 0, 0}) < 17) return 1;
  if (std::hypot(std::hypot(at.x + 6, at.y) - 27, at.z * 0.6) < 6) return 2;
  if (std::hypot(at.x - 35 + at.z * at.z / 60, at.y - 10 * std::sin(at.z / 12)) < 5) return 3;
  return 0;
}

/// Near enough to a standard normal.
double Noise(int64_t index) {
  double sum = 0;
  for (int term = 0; term < 3; ++term) sum += RandomUnit(index, term);
  return 2 * sum - 3;
}

}  // namespace

Phantom MakePhantom() {
  Geometry geometry;
  geometry.to_patient = Affine::Scaling({0.5, 0.5, 0.5});
  geometry.to_patient.origin = {-24, -24, -16};
  Phantom phantom{Volume<int16_t>::Zeros(kShape, geometry),
                  Volume<uint8_t>::Zeros(kShape, geometry),
                  Volume<uint8_t>::Zeros(kShape, geometry)};
  for (int64_t index = 0; index < kShape.Count(); ++index) {
    const Point at = kShape.At(index);
    const Vec3 centred = ToVec3(at) - ToVec3(kShape.size) * 0.5;
    const uint8_t label = TrueLabel(centred);
    const bool is_air = label == 0 && std::hypot(centred.x, centred.y) > 45;
    phantom.image.voxels[index] =
        std::lround((is_air ? -60 : kGreyOfLabel[label]) + kNoiseDeviation * Noise(index));
    phantom.truth.voxels[index] = label;
    if (at[2] % 10 == 2) phantom.seeds.voxels[index] = label;
  }
  return phantom;
}

}  // namespace tomoseg
