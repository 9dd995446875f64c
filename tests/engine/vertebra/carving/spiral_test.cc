#include "engine/vertebra/carving/spiral.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <vector>

#include "tests/engine/vertebra/carving/batches.h"

namespace tomoseg::carving {
namespace {

/// The voxels along the spiral through a batch of one box.
template <typename Predicate>
std::vector<Point> PathThrough(const TestBatch& batch, const Predicate& in_region) {
  const BoxGrid& grid = batch.grids()[0];
  const Shape shape{{grid.nx, grid.ny, grid.nz, 1}};
  std::vector<Point> path;
  const auto spiral = SpiralThrough(batch, batch.Where(in_region));
  for (const uint32_t voxel : spiral.voxels) path.push_back(shape.At(voxel));
  return path;
}

int CountJumps(const std::vector<Point>& path) {
  int jumps = 0;
  for (size_t t = 1; t < path.size(); ++t)
    jumps += Norm(ToVec3(path[t]) - ToVec3(path[t - 1])) >= 2;
  return jumps;
}

TEST(CarvingSpiral, VisitsEachVoxelOfARandomRegionOnce) {
  const TestBatch batch({{70, 9, 6}, {5, 5, 5}, {13, 30, 11}});
  for (uint64_t seed = 0; seed <= 10; ++seed) {
    const float density = static_cast<float>(seed) / 10;
    const CpuMask region = batch.RandomMask(seed, density);
    std::vector<std::vector<uint32_t>> expected(batch.size());
    batch.ForEachVoxel([&](const Voxel& at) {
      if (at.In(region)) expected[at.box].push_back(at.Index());
    });

    const auto spiral = SpiralThrough(batch, batch.RandomMask(seed, density));
    ASSERT_EQ(spiral.chains.size(), expected.size());
    for (int box = 0; box < batch.size(); ++box) {
      const uint32_t* first = spiral.voxels.data() + spiral.chains[box].first;
      std::vector visited(first, first + spiral.chains[box].steps);
      std::ranges::sort(visited);
      EXPECT_EQ(visited, expected[box]) << "seed " << seed;
    }
  }
}

TEST(CarvingSpiral, CoversSquaresByPerimetersInwardAndOutwardInTurn) {  // The paper's Fig. 3.
  const auto path = PathThrough(TestBatch({{10, 10, 3}}), [](const Voxel&) { return true; });
  const auto perimeter = [](Point at) { return std::min({at[0], at[1], 9 - at[0], 9 - at[1]}); };
  EXPECT_EQ(CountJumps(path), 0);
  for (size_t t = 1; t < path.size(); ++t) {
    ASSERT_EQ(path[t][2], t / 100);
    const int64_t inward = perimeter(path[t]) - perimeter(path[t - 1]);
    EXPECT_THAT(path[t][2] == 1 ? -inward : inward, testing::AnyOf(0, 1)) << "step " << t;
  }
}

TEST(CarvingSpiral, SeldomJumpsInACurvedRegionWithAHole) {
  const auto path = PathThrough(TestBatch({{60, 60, 5}}), [](const Voxel& at) {
    return std::hypot(at.x - 30, at.y - 30) < 28 && std::hypot(at.x - 30, at.y - 40) > 6;
  });
  EXPECT_LT(CountJumps(path), path.size() / 200);
}

}  // namespace
}  // namespace tomoseg::carving
