#include "engine/fusion/lattice_seeds.h"

#include <algorithm>
#include <cmath>
#include <ranges>

namespace tomoseg::fusion {

VolumeInfo LatticeInfo(const Plan& plan) {
  const Int3 size = plan.LatticeSize();
  const Float3 length = plan.BlockLength();
  return {{{size[0], size[1], size[2], 1}},
          {Affine::Scaling({length[0], length[1], length[2]})},
          VoxelType::kFloat32};
}

LatticeSeeds SeedLattice(const Plan& plan, const Shape& image, const Seeding& seeding) {
  const Shape lattice = LatticeInfo(plan).shape;
  // By axis and plane of the region.
  constexpr int kUnseeded = -1;
  std::array<std::vector<int>, 3> fold_of;
  std::array<std::vector<bool>, 3> central;
  for (int axis = 0; axis < 3; ++axis) {
    const int size = plan.Size()[axis];
    const int block = plan.block[axis];
    fold_of[axis].assign(size, kUnseeded);
    central[axis].resize(size);
    for (int first = 0; first < size; first += block)
      central[axis][std::min(first + block / 2, size - 1)] = true;
  }
  for (const Stack& stack : plan.stacks) {
    for (size_t i = 0; i < stack.positions.size(); ++i)
      fold_of[stack.axis][stack.positions[i]] = FoldOf(i);
  }

  LatticeSeeds seeds{seeding.kind};
  std::vector<bool> taken(kFolds * lattice.Count());
  // From the highest label down, so that a scribble is not lost to a background slice.
  for (const Seed seed : std::views::reverse(seeding.seeds)) {
    const std::optional<Int3> position = plan.Position(image.At(seed.index));
    if (!position) continue;
    const Int3& at = *position;
    int fold = plan.stacks.empty() ? 0 : kUnseeded;
    for (int axis = 0; axis < 3 && fold == kUnseeded; ++axis) {
      const Int3 order = Stack{axis}.Order();
      if (central[order[0]][at[order[0]]] && central[order[1]][at[order[1]]])
        fold = fold_of[axis][at[axis]];
    }
    if (fold == kUnseeded) continue;
    const int64_t index =
        lattice.Index({at[0] / plan.block[0], at[1] / plan.block[1], at[2] / plan.block[2], 0});
    if (taken[kFolds * index + fold]) continue;
    taken[kFolds * index + fold] = true;
    seeds.by_fold[fold].push_back(Seed::At(index, seed.label));
  }
  for (std::vector<Seed>& fold : seeds.by_fold) std::ranges::reverse(fold);
  return seeds;
}

WalkOptions PlanWalks(const Plan& plan, const LatticeSeeds& seeds, int walks, int steps) {
  constexpr double kStepsPerBlock = 60;
  // A small volume can afford somewhat more.
  constexpr double kLeastSteps = 3e7;
  constexpr double kMostStepsPerBlock = 100;
  const VolumeInfo lattice = LatticeInfo(plan);
  if (steps == 0) steps = StepsToReach(plan.reach / plan.ShortestEdge(), lattice);
  if (walks == 0) {
    const double starts = std::max<double>(1, seeds.by_fold[0].size() + seeds.by_fold[1].size());
    const double blocks = lattice.shape.Count();
    const double all_steps =
        std::clamp(kLeastSteps, kStepsPerBlock * blocks, kMostStepsPerBlock * blocks);
    walks =
        static_cast<int>(std::clamp<double>(std::round(all_steps / starts / steps), 1, kMaxWalks));
  }
  return {
      .walks = walks, .steps = steps, .record_every = steps >= 30 ? 3 : 1, .seed_kind = seeds.kind};
}

}  // namespace tomoseg::fusion
