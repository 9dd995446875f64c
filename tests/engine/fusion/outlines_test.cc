#include "engine/fusion/outlines.h"

#include <gtest/gtest.h>

#include <cmath>

#include "engine/core/random.h"

namespace tomoseg::fusion {
namespace {

TEST(OutlinesTest, DepthsMatchABruteForceSearch) {
  for (uint64_t key = 0; key < 12; ++key) {
    const Shape shape{{23, 19, 17, 1}};
    const int axis = static_cast<int>(key % 3);
    Plan plan{.region = Region::Of(shape),
              .voxel_length = {1, 1.5, 2},
              .gap = 6,
              .stacks = {{axis, {4}}}};
    const Int3 order = plan.stacks[0].Order();
    const auto in_image = [&](int u, int v) {
      Point at{};
      at[order[0]] = u;
      at[order[1]] = v;
      at[axis] = 4;
      return at;
    };
    const Int3 size = Reordered(plan.Size(), order);
    auto labels = Volume<Label>::Zeros(shape);
    for (Label label = 1; label <= 3; ++label) {
      const double centre_u = RandomUnit(key, uint64_t{2} * label) * size[0];
      const double centre_v = RandomUnit(key, uint64_t{2} * label + 1) * size[1];
      for (int v = 0; v < size[1]; ++v) {
        for (int u = 0; u < size[0]; ++u) {
          if (std::hypot(u - centre_u, v - centre_v) < 4.5) labels[in_image(u, v)] = label;
        }
      }
    }
    std::vector<Seed> seeds;
    for (int64_t i = 0; i < shape.Count(); ++i) {
      if (labels.voxels[i] != 0) seeds.push_back(Seed::At(i, labels.voxels[i]));
    }

    const HostBuffer<Nearby> outlines = FindOutlines(plan, plan.stacks[0], shape, seeds);
    const Float3 length = Reordered(plan.voxel_length, order);
    const double sight = RangeOfSight(plan);
    for (int pixel = 0; pixel < size[0] * size[1]; ++pixel) {
      const int u = pixel % size[0], v = pixel / size[0];
      for (Label label = 0; label <= 3; ++label) {
        const bool inside = labels[in_image(u, v)] == label;
        double nearest = sight;
        for (int other = 0; other < size[0] * size[1]; ++other) {
          const int ou = other % size[0], ov = other / size[0];
          if ((labels[in_image(ou, ov)] == label) == inside) continue;
          nearest = std::min<double>(
              nearest, std::hypot((ou - u) * length[0], (ov - v) * length[1]) - length[0] / 2);
        }
        // Sweeps may miss the nearest pixel by a fraction of one.
        ASSERT_NEAR(outlines[pixel].Depth(label) * sight, inside ? nearest : -nearest, 0.6) << key;
      }
    }
  }
}

}  // namespace
}  // namespace tomoseg::fusion
