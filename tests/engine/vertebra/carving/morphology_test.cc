#include "engine/vertebra/carving/morphology.h"

#include <gtest/gtest.h>

#include <vector>

#include "engine/vertebra/carving/flood.h"
#include "engine/vertebra/carving/marrow.h"
#include "tests/engine/vertebra/carving/batches.h"

namespace tomoseg::carving {
namespace {

/// Whether any voxel in the ball around `centre` is in `mask`, or else is not.
bool BallMeets(const CpuMask& mask, bool inside, const Voxel& centre, double diameter_mm) {
  constexpr int kReach = 4;
  for (int dz = -kReach; dz <= kReach; ++dz) {
    for (int dy = -kReach; dy <= kReach; ++dy) {
      for (int dx = -kReach; dx <= kReach; ++dx) {
        const bool in_ball = Norm(ToVec3({dx, dy, dz})) * kVoxelMm <= diameter_mm / 2;
        if (in_ball && centre.Moved(dx, dy, dz).In(mask) == inside) return true;
      }
    }
  }
  return false;
}

TEST(CarvingMorphology, MatchesTheDefinitionOnRandomMasks) {
  const TestBatch batch({{70, 11, 10}, {9, 12, 13}, {255, 5, 5}});
  for (const double diameter_mm : {0.0, 2.0, 5.0, 8.5}) {
    SCOPED_TRACE(diameter_mm);
    const CpuMask sparse = batch.RandomMask(1, 0.003F);
    const CpuMask dense = batch.RandomMask(2, 0.997F);
    const CpuMask dilated = Dilate(batch, sparse, diameter_mm);
    const CpuMask eroded = Erode(batch, dense, diameter_mm);
    batch.ForEachVoxel([&](const Voxel& at) {
      ASSERT_EQ(at.In(dilated), BallMeets(sparse, true, at, diameter_mm));
      ASSERT_EQ(at.In(eroded), !BallMeets(dense, false, at, diameter_mm));
    });
  }
}

TEST(CarvingFlood, HolesMatchADepthFirstSearchOnRandomMasks) {
  const TestBatch batch({{70, 14, 12}, {15, 20, 25}});
  for (uint64_t seed = 0; seed < 5; ++seed) {
    const CpuMask solid = batch.RandomMask(seed, 0.66F);  // The background barely percolates.
    std::vector<bool> outside(batch.Count([](const Voxel&) { return true; }));
    std::vector<Voxel> open;
    const auto for_neighbours = [](const Voxel& at, const auto& visit) {
      for (const int d : {-1, 1}) {
        for (const Voxel& next : {at.Moved(d, 0, 0), at.Moved(0, d, 0), at.Moved(0, 0, d)}) {
          visit(next);
        }
      }
    };
    const auto reach = [&](const Voxel& at) {
      if (!at.InBox() || at.In(solid) || outside[at.Index()]) return;
      outside[at.Index()] = true;
      open.push_back(at);
    };
    batch.ForEachVoxel([&](const Voxel& at) {
      for_neighbours(at, [&](const Voxel& next) {
        if (!next.InBox()) reach(at);
      });
    });
    while (!open.empty()) {
      const Voxel at = open.back();
      open.pop_back();
      for_neighbours(at, reach);
    }

    const CpuMask holes = Holes(batch, solid);
    EXPECT_GT(batch.Count([&](const Voxel& at) { return at.In(holes); }), 100);
    batch.ForEachVoxel(
        [&](const Voxel& at) { ASSERT_EQ(at.In(holes), !at.In(solid) && !outside[at.Index()]); });
  }
}

TEST(CarvingMarrow, FillsAShellWithAGapInIt) {
  const TestBatch batch({{48, 48, 48}});
  const auto radius = [](const Voxel& at) { return Norm(at.Place() - Vec3{24, 24, 24}); };
  const CpuMask filled = FillMarrow(batch, batch.Where([&](const Voxel& at) {
    const bool in_gap = std::abs(at.x - 24) < 2 && at.z > 24;
    return radius(at) > 12 && radius(at) < 16 && !in_gap;
  }));
  EXPECT_EQ(batch.Count([&](const Voxel& at) { return radius(at) < 12 && !at.In(filled); }), 0);
  EXPECT_EQ(batch.Count([&](const Voxel& at) { return radius(at) > 16 && at.In(filled); }), 0);
}

TEST(CarvingMarrow, LeavesACanalFullOfSpecksOpen) {
  const TestBatch batch({{40, 40, 40}});
  const auto radius = [](const Voxel& at) { return std::hypot(at.x - 20, at.y - 20); };
  const CpuMask filled = FillMarrow(batch, batch.Where([&](const Voxel& at) {
    const bool speck = at.x % 4 == 0 && at.y % 4 == 0 && at.z % 4 == 0;
    return radius(at) < 8 ? speck : radius(at) < 13;
  }));
  EXPECT_EQ(batch.Count([&](const Voxel& at) { return radius(at) < 6 && at.In(filled); }), 0);
}

}  // namespace
}  // namespace tomoseg::carving
