#pragma once

// Generated images whose labels are known.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <span>
#include <vector>

#include "engine/cpu/engine.h"
#include "tests/support/scans.h"

namespace tomoseg {

/// Close to a standard normal, and the same for the same point.
inline float NormalAt(const Point& at, uint64_t key = 0) {
  float sum = 0;
  for (uint64_t draw = 0; draw < 12; ++draw) sum += NoiseAt(at, 12 * key + draw);
  return sum - 6;
}

inline Volume<Label> Ball(const Shape& shape, Vec3 centre_mm, double radius_mm,
                          Vec3 spacing_mm = {1, 1, 1}) {
  const Geometry geometry{.to_patient = Affine::Scaling(spacing_mm)};
  return Generate<Label>(
      shape,
      [&](const Point& at) {
        return Norm(geometry.to_patient(ToVec3(at)) - centre_mm) < radius_mm;
      },
      geometry);
}

/// An image on the grid of `labels`, with `grey(label, point)` in each voxel.
template <typename Grey>
Volume<float> Paint(const Volume<Label>& labels, const Grey& grey) {
  return Generate<float>(
      labels.shape, [&](const Point& at) { return grey(labels[at], at); }, labels.geometry);
}

/// Labels are `contrast` times the noise's sigma apart.
inline Volume<float> Noisy(const Volume<Label>& labels, float contrast, uint64_t key = 0) {
  return Paint(labels,
               [&](Label label, const Point& at) { return contrast * label + NormalAt(at, key); });
}

/// Random blotches of several sizes in a plane, from -3 to 3.
inline float TextureAt(Vec3 place) {
  double sum = 0;
  for (const int64_t pitch : {4, 9, 20}) {
    const double x = place.x / pitch + 100;
    const double y = place.y / pitch + 100;
    const auto along_x = [&](int64_t row) {
      const auto column = static_cast<int64_t>(x);
      return std::lerp(NoiseAt({column, row, pitch}), NoiseAt({column + 1, row, pitch}),
                       x - column);
    };
    const auto row = static_cast<int64_t>(y);
    sum += 2 * std::lerp(along_x(row), along_x(row + 1), y - row) - 1;
  }
  return sum;
}

inline int64_t CountLabel(const Volume<Label>& labels, Label label) {
  return std::ranges::count(labels.voxels, label);
}

inline bool Same(const Volume<Label>& a, const Volume<Label>& b) {
  return std::ranges::equal(a.voxels, b.voxels);
}

inline ShapeResult Refine(const Volume<float>& image, const Volume<Label>& labels,
                          const ShapeOptions& options = {}, std::span<const Seed> pinned = {}) {
  return MakeCpuEngine()->Refine(image.View(), labels.View(), pinned, options, {});
}

/// Random labels on a RandomScan's first time point.
struct RandomFrame {
  explicit RandomFrame(uint64_t key) {
    RandomScan scan(key);
    Shape shape = scan.image.shape;
    shape.size[kTimeAxis] = 1;
    if (key % 5 == 0) shape.size[key / 5 % 3] = 1;
    const auto label_at = [&](const Point& at) {
      return static_cast<int>((at[0] + at[1] + at[2]) / 5.0 + 2 * NoiseAt(at, key + 1)) % 6 *
             13'107;
    };
    labels = Generate<Label>(shape, label_at, scan.image.geometry);
    image = Paint(labels, [&](Label, const Point& at) { return scan.image[at]; });
    for (int64_t i = 0; i < shape.Count(); i += 1 + RandomBits(key, i) % 20) {
      pinned.push_back(Seed::At(i, RandomBits(key + 2, i) % 6 * 13'107));
    }
  }

  Volume<float> image;
  Volume<Label> labels;
  std::vector<Seed> pinned;
};

}  // namespace tomoseg
