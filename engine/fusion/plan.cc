#include "engine/fusion/plan.h"

#include <algorithm>
#include <cmath>

#include "engine/ops/filters.h"
#include "engine/walk/options.h"

namespace tomoseg::fusion {
namespace {

std::span<const Seed> WithoutBackground(std::span<const Seed> seeds) {
  return {std::ranges::partition_point(seeds, [](Seed seed) { return seed.label == 0; }),
          seeds.end()};
}

/// By their positions in the image. Slices that were only declared background make no stack.
std::vector<Stack> FindStacks(const Shape& shape, const Seeding& seeding) {
  std::vector<Stack> stacks;
  if (seeding.kind == SeedKind::kScribbles) return stacks;
  SliceSet slices(shape);
  for (const Slice& slice : seeding.slices) {
    slices.Add(slice);
    if (stacks.empty() || stacks.back().axis != slice.axis) stacks.push_back({slice.axis});
    stacks.back().positions.push_back(static_cast<int>(slice.index));
  }
  std::vector<Stack> drawn;
  std::ranges::copy_if(stacks, std::back_inserter(drawn), [&](const Stack& stack) {
    return std::ranges::any_of(WithoutBackground(seeding.seeds), [&](Seed seed) {
      const Point at = shape.At(seed.index);
      const Int3 order = stack.Order();
      return !slices.Has(Slice::Through(at, order[0])) && !slices.Has(Slice::Through(at, order[1]));
    });
  });
  return drawn.empty() ? stacks : drawn;
}

/// Moves the stacks from the plan's region to another, which may leave slices out.
void MoveRegion(Plan& plan, const Region& region) {
  for (Stack& stack : plan.stacks) {
    const auto shift = static_cast<int>(plan.region.begin[stack.axis] - region.begin[stack.axis]);
    for (int& position : stack.positions) position += shift;
    std::erase_if(stack.positions,
                  [&](int at) { return at < 0 || at >= region.shape()[stack.axis]; });
  }
  std::erase_if(plan.stacks, [](const Stack& stack) { return stack.positions.empty(); });
  plan.region = region;
}

Region ReachableRegion(const Shape& shape, std::span<const Seed> seeds, const Plan& plan) {
  Bounds bounds;
  for (const Seed seed : WithoutBackground(seeds)) bounds.Include(ToVec3(shape.At(seed.index)));
  return Region::Inside(
      bounds.Grown(ToVec3({plan.Margin(0), plan.Margin(1), plan.Margin(2)}) * plan.growth), shape);
}

/// Blocks grow until the lattice costs little beside the voxels, unless that leaves too few in a
/// gap; but always until its memory is bounded.
void ChooseBlock(Plan& plan) {
  constexpr float kLeastBlocksInGap = 10;
  const int64_t voxels = plan.region.shape().Count();
  const int64_t most = std::clamp<int64_t>(voxels / 7, 20'000'000, 64'000'000);
  const int64_t cheap = std::clamp<int64_t>(voxels / 60, 4'000'000, most);
  for (float length = 1;; ++length) {
    for (int axis = 0; axis < 3; ++axis) {
      plan.block[axis] =
          std::clamp<int>(std::lround(length / plan.voxel_length[axis]), 1, plan.Size()[axis]);
    }
    const Int3 size = plan.LatticeSize();
    const int64_t blocks = int64_t{size[0]} * size[1] * size[2];
    if (blocks <= ((length + 1) * kLeastBlocksInGap > plan.gap ? most : cheap)) return;
  }
}

}  // namespace

Int3 Plan::LatticeSize() const { return ShrunkSize(Size(), block); }

Float3 Plan::BlockLength() const {
  Float3 length = voxel_length;
  for (int axis = 0; axis < 3; ++axis) length[axis] *= static_cast<float>(block[axis]);
  return length;
}

float Plan::ShortestEdge() const {
  const Float3 length = BlockLength();
  float shortest = std::ranges::max(length);
  for (int axis = 0; axis < 3; ++axis) {
    if (Size()[axis] > 1) shortest = std::min(shortest, length[axis]);
  }
  return shortest;
}

Float3 Plan::InBlocks(float edges) const {
  Float3 blocks = BlockLength();
  for (float& length : blocks) length = edges * ShortestEdge() / length;
  return blocks;
}

bool Plan::CanHideSlices() const {
  return std::ranges::any_of(stacks, [](const Stack& stack) { return stack.positions.size() > 1; });
}

int64_t Plan::Margin(int axis) const {
  return static_cast<int64_t>(std::ceil(std::max(3 * reach, 8.0F) / voxel_length[axis]));
}

std::optional<Int3> Plan::Position(const Point& at) const {
  Int3 position;
  for (int axis = 0; axis < 3; ++axis) {
    if (at[axis] < region.begin[axis] || at[axis] >= region.end[axis]) return std::nullopt;
    position[axis] = static_cast<int>(at[axis] - region.begin[axis]);
  }
  return position;
}

Plan MakePlan(const VolumeInfo& image, const Seeding& seeding, float growth) {
  Plan plan{.region = Region::Of(image.shape),
            .wanted = {2, 0, image.shape[2]},
            .growth = growth,
            .stacks = FindStacks(image.shape, seeding)};
  const auto weights = AxisWeights(image);
  for (int axis = 0; axis < 3; ++axis)
    plan.voxel_length[axis] = static_cast<float>(1 / std::sqrt(weights[axis]));
  plan.gap = static_cast<float>(std::max(2.0, 2 * Reach(image, seeding)));
  plan.reach = plan.gap * (plan.stacks.empty() || plan.CanHideSlices() ? 0.5F : 0.7F);
  if (!plan.stacks.empty()) MoveRegion(plan, ReachableRegion(image.shape, seeding.seeds, plan));
  ChooseBlock(plan);
  for (const Seed seed : seeding.seeds) {
    if (plan.labels.empty() || plan.labels.back() != seed.label) plan.labels.push_back(seed.label);
  }
  return plan;
}

std::optional<Plan> Restricted(Plan plan, const Planes& wanted, const Planes& seen) {
  const int axis = seen.axis;
  plan.wanted = wanted;
  Region region = plan.region;
  region.begin[axis] = std::max(region.begin[axis], seen.begin);
  region.end[axis] = std::min(region.end[axis], seen.end);
  if (region.begin[axis] >= region.end[axis]) return std::nullopt;
  const bool had_stacks = !plan.stacks.empty();
  MoveRegion(plan, region);
  if (had_stacks && plan.stacks.empty()) return std::nullopt;
  return plan;
}

}  // namespace tomoseg::fusion
