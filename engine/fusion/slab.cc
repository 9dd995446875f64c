#include "engine/fusion/slab.h"

#include <algorithm>
#include <vector>

namespace tomoseg::fusion {
namespace {

/// Up to the next slice on each side, and computed with one more, by which the cues are weighed.
Slab BetweenSlices(const Plan& plan, const Stack& stack, const Shape& image,
                   const SeedDifference& difference) {
  const int axis = stack.axis;
  // The image's ends stand in twice for slices that are lacking.
  std::vector<int64_t> planes = {-1, -1};
  for (const int position : stack.positions) planes.push_back(plan.region.begin[axis] + position);
  planes.insert(planes.end(), 2, image[axis]);
  const auto before = std::ranges::lower_bound(planes, difference.begin[axis]) - 1;
  const auto after = std::ranges::lower_bound(planes, difference.end[axis]);
  const int64_t surround = plan.Margin(axis) / 6;  // For the features in the outermost slices.
  const Planes wanted{axis, *before + 1, *after};
  return {wanted, Restricted(plan, wanted, {axis, before[-1] - surround, after[1] + 1 + surround})};
}

Slab AroundScribbles(const Plan& plan, int axis, const Shape& image,
                     const SeedDifference& difference) {
  const int64_t margin = plan.Margin(axis);
  const Planes wanted{axis, std::max<int64_t>(0, difference.begin[axis] - margin),
                      std::min(image[axis], difference.end[axis] + margin)};
  return {wanted, Restricted(plan, wanted, {axis, wanted.begin - margin, wanted.end + margin})};
}

}  // namespace

Slab AffectedSlab(const Plan& plan, const Shape& image, const SeedDifference& difference) {
  std::vector<Slab> slabs;
  slabs.reserve(3);
  for (const Stack& stack : plan.stacks)
    slabs.push_back(BetweenSlices(plan, stack, image, difference));
  for (int axis = 0; axis < 3 && plan.stacks.empty(); ++axis) {
    slabs.push_back(AroundScribbles(plan, axis, image, difference));
  }
  return std::ranges::min(slabs, {}, [&](const Slab& slab) {
    return static_cast<double>(slab.planes.end - slab.planes.begin) /
           static_cast<double>(image[slab.planes.axis]);
  });
}

}  // namespace tomoseg::fusion
