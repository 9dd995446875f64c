#include "engine/fusion/painter.h"

#include <algorithm>

namespace tomoseg::fusion {

Painter::Painter(const Shape& image, const Plan& plan, const Slab& slab,
                 std::span<const Seed> seeds, const Underlay& under, bool uncertainty,
                 Canvas& canvas)
    : image_(image),
      plan_(plan),
      slab_(slab),
      seeds_(seeds),
      under_(under),
      uncertainty_(uncertainty),
      canvas_(canvas),
      seeds_by_plane_(image[2]) {
  const auto area = static_cast<uint64_t>(image.Stride(2));
  for (auto next = seeds.begin(); next != seeds.end();) {
    const uint64_t plane = next->index / area;
    const auto end = std::find_if(next, seeds.end(),
                                  [&](Seed seed) { return seed.index - plane * area >= area; });
    seeds_by_plane_[plane].emplace_back(next, end);
    next = end;
  }
  canvas_.Clear();
}

template <typename T>
HostBuffer<T> Painter::Assemble(int64_t begin, int64_t end, HostBuffer<T> part,
                                std::span<const T> under) const {
  const int64_t count = (end - begin) * image_.Stride(2);
  if (under.empty() && part.size() == count) return part;
  HostBuffer<T> whole(count);
  const Planes& planes = slab_.planes;
  Region region = part.size() > 0 ? slab_.plan->region : Region{};
  region.begin[2] = begin;
  region.end[2] = end;
  CpuExecutor().ForEach((end - begin) * image_[1], [&](int64_t row) {
    const Point at = {0, row % image_[1], begin + row / image_[1], 0};
    T* const out = &whole[row * image_[0]];
    // The stretch of this row that lies in the slab.
    const bool crosses = planes.axis == 0 || planes.Contains(at[planes.axis]);
    const int64_t from = planes.axis == 0 ? planes.begin : 0;
    const int64_t to = planes.axis == 0 ? planes.end : crosses ? image_[0] : 0;
    if (!under.empty()) {
      const T* const old = &under[image_.Index(at)];
      std::copy(old, old + from, out);
      std::copy(old + to, old + image_[0], out + to);
    }
    const Point first = {std::max(from, region.begin[0]) - region.begin[0], at[1] - region.begin[1],
                         at[2] - begin, 0};
    const int64_t length = std::min(to, region.end[0]) - region.begin[0] - first[0];
    if (length <= 0 || !region.shape().Contains(first)) return;
    std::copy_n(&part[region.shape().Index(first)], length, out + region.begin[0] + first[0]);
  });
  return whole;
}

void Painter::Paint(int64_t begin, int64_t end, LabelledPlanes part) {
  HostBuffer<Label> labels = Assemble(begin, end, std::move(part.labels), under_.labels);
  HostBuffer<float> uncertainty;
  if (uncertainty_) {
    uncertainty = Assemble(begin, end, std::move(part.uncertainty), under_.uncertainty);
  }
  const int64_t first_voxel = begin * image_.Stride(2);
  CpuExecutor().ForEach(end - begin, [&](int64_t plane) {
    for (const std::span<const Seed> run : seeds_by_plane_[begin + plane]) {
      for (const Seed seed : run) {
        labels[seed.index - first_voxel] = seed.label;
        if (uncertainty_) uncertainty[seed.index - first_voxel] = 0;
      }
    }
  });
  CountAtFaces(begin, end, labels);
  canvas_.Paint(first_voxel, labels, uncertainty);
}

void Painter::CountAtFaces(int64_t begin, int64_t end, const HostBuffer<Label>& labels) {
  const Planes& planes = slab_.planes;
  for (int face = 0; face < 6; ++face) {
    const int axis = face / 2;
    const int64_t plane = face % 2 == 0 ? plan_.region.begin[axis] : plan_.region.end[axis] - 1;
    if (plane == (face % 2 == 0 ? 0 : image_[axis] - 1)) continue;
    Region region = plan_.region;
    region.begin[axis] = plane;
    region.end[axis] = plane + 1;
    region.begin[2] = std::max(region.begin[2], begin);
    region.end[2] = std::min(region.end[2], end);
    ForEachPoint(region, [&](const Point& at) {
      const Label label = labels[image_.Index({at[0], at[1], at[2] - begin, 0})];
      if (label != 0 && planes.Contains(at[planes.axis])) ++at_faces_[label];
    });
  }
}

bool Painter::IsCutOff() const {
  // Broadly is over this share of the label's mean section in the seeded slices.
  constexpr double kBroad = 0.1;
  double slices = 0;
  for (const Stack& stack : plan_.stacks) slices += static_cast<double>(stack.positions.size());
  return std::ranges::any_of(at_faces_, [&](const auto& counted) {
    const auto own = std::ranges::equal_range(seeds_, counted.first, {},
                                              [](Seed seed) -> Label { return seed.label; });
    return counted.second > std::max(3.0, kBroad * own.size() / slices);
  });
}

}  // namespace tomoseg::fusion
