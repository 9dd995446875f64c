#pragma once

// Small generated scans and seeds.

#include <algorithm>
#include <vector>

#include "engine/core/random.h"
#include "engine/core/volume.h"
#include "engine/seeds/seed.h"

namespace tomoseg {

/// A volume whose voxel at each point is `value(point)`.
template <typename T, typename Function>
Volume<T> Generate(const Shape& shape, const Function& value, const Geometry& geometry = {}) {
  auto volume = Volume<T>::Zeros(shape, geometry);
  for (int64_t i = 0; i < shape.Count(); ++i) volume.voxels[i] = value(shape.At(i));
  return volume;
}

/// Uniform from 0 to 1, and the same for the same point.
inline float NoiseAt(const Point& at, uint64_t key = 0) {
  return RandomUnit(key, Shape{{1000, 1000, 1000, 1000}}.Index(at));
}

/// A noisy image of a random shape and spacing, with seeds of several labels scattered in it.
struct RandomScan {
  explicit RandomScan(uint64_t key) {
    Shape shape;
    Geometry geometry;
    for (uint64_t axis = 0; axis < 2 + key % 3; ++axis) {
      shape.size[axis] = (key % 4 == 1 && axis != kTimeAxis ? 16 : 3) + RandomBits(key, axis) % 7;
    }
    geometry.to_patient = Affine::Scaling({1, 1 + RandomUnit(key, 5), 1 + 3 * RandomUnit(key, 6)});
    image = Generate<float>(
        shape, [&](const Point& at) { return 3.0F * at[0] + 20 * NoiseAt(at, key); }, geometry);
    for (int64_t i = 0; i < shape.Count(); ++i) {
      if (i == 0 || RandomUnit(key + 1, i) < 0.3) {
        seeds.push_back(Seed::At(i, shape.At(i)[0] / 2 * 10'000));
      }
    }
    std::ranges::stable_sort(seeds, {}, [](Seed seed) -> Label { return seed.label; });
  }

  Volume<float> image;
  std::vector<Seed> seeds;
};

inline double Dice(const auto& a, const auto& b, int label) {
  double both = 0;
  double sizes = 0;
  for (int64_t i = 0; i < a.shape.Count(); ++i) {
    both += a.voxels[i] == label && b.voxels[i] == label;
    sizes += (a.voxels[i] == label) + (b.voxels[i] == label);
  }
  return 2 * both / sizes;
}

}  // namespace tomoseg
