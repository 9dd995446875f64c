#include "engine/ops/grey_scale.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <vector>

#include "base/error.h"
#include "engine/core/random.h"

namespace tomoseg {

GreyRange TypicalRange(const VolumeView& image) {
  constexpr int64_t kSamples = 1 << 17;
  const int64_t count = image.shape.Count();
  std::vector<double> values(std::min(count, kSamples));
  for (int64_t i = 0; i < std::ssize(values); ++i) {
    // One voxel from each of equal stretches; a fixed stride could fall in step with the rows.
    const int64_t first = i * count / std::ssize(values);
    const int64_t length = (i + 1) * count / std::ssize(values) - first;
    values[i] = image.Value(first + RandomBits(0, i) % length);
  }
  const double lowest = std::ranges::min(values);
  const size_t sampled = values.size();
  if (std::ranges::count(values, lowest) < std::ssize(values) - 1) std::erase(values, lowest);

  // At least the one most extreme voxel goes at each end.
  const size_t tail = std::min(values.size() / 1000 + 1, (values.size() - 1) / 2);
  const auto ranked = [&](size_t rank) {
    std::ranges::nth_element(values, values.begin() + rank);
    return values[rank];
  };
  const GreyRange range{ranked(tail), ranked(values.size() - 1 - tail)};
  if (range.high > range.low) return range;
  return values.size() < sampled ? GreyRange{lowest, range.high}
                                 : GreyRange{lowest, lowest + std::max(1.0, std::abs(lowest))};
}

void CheckFinite(const VolumeView& slab, int64_t first_voxel, const Shape& whole) {
  slab.Visit([&]<typename T>(const T* voxels) {
    if constexpr (std::is_floating_point_v<T>) {
      const T* end = voxels + slab.shape.Count();
      const T* bad = std::find_if_not(voxels, end, [](T value) { return std::isfinite(value); });
      if (bad == end) return;
      const Point at = whole.At(first_voxel + (bad - voxels));
      throw Refusal(fmt::format("the image holds {} voxels, the first at ({})",
                                std::isnan(*bad) ? "NaN" : "infinite",
                                fmt::join(std::span(at).first(whole.Rank()), ", ")));
    }
  });
}

}  // namespace tomoseg
