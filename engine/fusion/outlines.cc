#include "engine/fusion/outlines.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "engine/cpu/executor.h"

namespace tomoseg::fusion {
namespace {

/// The nearest pixel of a label.
struct Site {
  float square = INFINITY;
  Label label = 0;
  int u = 0, v = 0;
};
using Sites = std::array<Site, Nearby::kCount>;

/// Hands each pixel's nearest sites on to its neighbours in two sweeps (Danielsson 1980).
class SiteSweeper {
 public:
  SiteSweeper(RasterView<Nearby> plane, const Float3& length, float sight)
      : plane_(plane), length_(length), sight_(sight), sites_(plane.shape().Count()) {}

  void Run() {
    const int width = plane_.size[0];
    const int height = plane_.size[1];
    for (int v = 0; v < height; ++v) {
      for (int u = 0; u < width; ++u) At(u, v)[0] = {0, plane_(u, v, 0).label[0], u, v};
    }
    for (int v = 0; v < height; ++v) SweepRow(v, v - 1);
    for (int v = height - 2; v >= 0; --v) SweepRow(v, v + 1);
    for (int64_t i = 0; i < std::ssize(sites_); ++i) plane_[i] = Summary(sites_[i]);
  }

 private:
  Sites& At(int u, int v) { return sites_[plane_.Index(u, v, 0)]; }

  void SweepRow(int v, int done) {
    const int width = plane_.size[0];
    for (int u = 0; u < width; ++u) {
      if (done >= 0) Learn(u, v, At(u, done));
      if (u > 0) Learn(u, v, At(u - 1, v));
    }
    for (int u = width - 2; u >= 0; --u) Learn(u, v, At(u + 1, v));
  }

  void Learn(int u, int v, const Sites& neighbours) {
    Sites& own = At(u, v);
    for (Site site : neighbours) {
      if (site.square == INFINITY) return;
      if (site.label == own[0].label) continue;
      const float du = static_cast<float>(site.u - u) * length_[0];
      const float dv = static_cast<float>(site.v - v) * length_[1];
      site.square = du * du + dv * dv;
      if (site.square > (sight_ + 0.5F) * (sight_ + 0.5F)) continue;
      int place = 1;
      while (place < Nearby::kCount - 1 && own[place].label != site.label &&
             own[place].square != INFINITY)
        ++place;
      if (site.square >= own[place].square) continue;
      for (; own[place - 1].square > site.square; --place) own[place] = own[place - 1];
      own[place] = site;
    }
  }

  Nearby Summary(const Sites& sites) const {
    Nearby nearby{{sites[0].label}};
    for (int i = 1; i < Nearby::kCount; ++i) {
      const float distance = std::sqrt(sites[i].square) - 0.5F * std::min(length_[0], length_[1]);
      nearby.label[i] = sites[i].label;
      nearby.distance[i] =
          static_cast<uint16_t>(std::min(distance / sight_, 1.0F) * Nearby::kOutOfSight);
    }
    nearby.distance[0] = nearby.distance[1];
    return nearby;
  }

  RasterView<Nearby> plane_;
  Float3 length_;
  float sight_;
  std::vector<Sites> sites_;
};

}  // namespace

HostBuffer<Nearby> FindOutlines(const Plan& plan, const Stack& stack, const Shape& image,
                                std::span<const Seed> seeds) {
  Int3 size = Reordered(plan.Size(), stack.Order());
  std::vector<int> slice_at(size[2], -1);
  size[2] = static_cast<int>(stack.positions.size());
  for (int slice = 0; slice < size[2]; ++slice) slice_at[stack.positions[slice]] = slice;

  HostBuffer<Nearby> buffer(int64_t{size[0]} * size[1] * size[2]);
  const RasterView<Nearby> outlines{buffer.data(), size};
  CpuExecutor cpu;
  cpu.ForEach(std::ssize(seeds), [&](int64_t i) {
    if (seeds[i].label == 0) return;
    const std::optional<Int3> at = plan.Position(image.At(seeds[i].index));
    if (!at) return;
    const auto [u, v, w] = Reordered(*at, stack.Order());
    if (slice_at[w] >= 0) outlines(u, v, slice_at[w]).label[0] = seeds[i].label;
  });
  cpu.ForEach(size[2], [&](int64_t slice) {
    SiteSweeper(outlines.Planes(slice, 1), Reordered(plan.voxel_length, stack.Order()),
                RangeOfSight(plan))
        .Run();
  });
  return buffer;
}

}  // namespace tomoseg::fusion
