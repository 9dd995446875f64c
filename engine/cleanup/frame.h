#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "engine/core/volume.h"
#include "engine/seeds/seed.h"

namespace tomoseg::cleanup {

/// One time point of a segmentation.
struct Frame {
  int64_t time = 0;
  Label* labels = nullptr;
  Shape shape;
  Vec3 spacing_mm;
  /// The voxels that are seeds, as indices into `labels`.
  std::vector<int64_t> seeds;
};

/// The sum of what `clean` returns for each time point.
inline int64_t SumOverFrames(Volume<Label>& labels, std::span<const Seed> seeds,
                             const std::function<int64_t(const Frame&)>& clean) {
  const Shape shape{{labels.shape[0], labels.shape[1], labels.shape[2], 1}};
  const Geometry& geometry = labels.geometry;
  const Vec3 spacing_mm{geometry.SpacingMm(0), geometry.SpacingMm(1), geometry.SpacingMm(2)};
  const int64_t count = shape.Count();
  std::vector<Frame> frames(labels.shape[kTimeAxis]);
  for (int64_t time = 0; time < std::ssize(frames); ++time) {
    frames[time] = {time, &labels.voxels[time * count], shape, spacing_mm};
  }
  for (const Seed seed : seeds) frames[seed.index / count].seeds.push_back(seed.index % count);
  int64_t sum = 0;
  for (const Frame& frame : frames) sum += clean(frame);
  return sum;
}

}  // namespace tomoseg::cleanup
