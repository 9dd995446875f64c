#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <utility>
#include <vector>

#include "engine/ops/region.h"

namespace tomoseg {

/// The sets of voxels in `region` that satisfy `belongs(point)` and are joined by faces, largest
/// first.
template <typename Belongs>
std::vector<std::vector<Point>> Components(const Region& region, const Belongs& belongs) {
  const Shape shape = region.shape();
  auto waiting = Volume<uint8_t>::Zeros(shape);
  ForEachPoint(Region::Of(shape),
               [&](const Point& at) { waiting[at] = belongs(region.Absolute(at)); });
  std::vector<std::vector<Point>> components;
  ForEachPoint(Region::Of(shape), [&](const Point& start) {
    if (!std::exchange(waiting[start], 0)) return;
    std::vector<Point>& members = components.emplace_back(1, start);
    for (size_t next = 0; next < members.size(); ++next) {
      const Point at = std::exchange(members[next], region.Absolute(members[next]));
      ForEachNeighbour(at, [&](const Point& neighbour, int /*axis*/) {
        if (shape.Contains(neighbour) && std::exchange(waiting[neighbour], 0)) {
          members.push_back(neighbour);
        }
      });
    }
  });
  std::ranges::sort(components, std::greater(), &std::vector<Point>::size);
  return components;
}

}  // namespace tomoseg
