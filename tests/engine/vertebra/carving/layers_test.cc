#include "engine/vertebra/carving/layers.h"

#include <gtest/gtest.h>

#include <map>
#include <set>

#include "engine/vertebra/carving/refine.h"
#include "tests/engine/vertebra/carving/batches.h"

namespace tomoseg::carving {
namespace {

constexpr int kFineLayer = 2;

bool Everywhere(const Voxel& /*at*/) { return true; }
double FromMiddle(const Voxel& at) {
  return Norm(at.Place() - ToVec3({at.grid.nx - 1, at.grid.ny - 1, at.grid.nz - 1}) * 0.5);
}
double Noise(const Voxel& at, double range_hu) {
  return range_hu * (RandomUnit(7, at.Index()) - 0.5);
}

TEST(CarvingSchedule, FollowsAlgorithm2) {
  EXPECT_EQ(OuterThicknessMm(0), 0);
  EXPECT_EQ(OuterThicknessMm(1), 20);
  EXPECT_EQ(OuterThicknessMm(3), 11);
  EXPECT_EQ(LayerCount({.nz = 100}), 6);  // ceil((98 - 23 - 17) / 11)
  EXPECT_EQ(LayerCount({.nz = 20}), 3);
  EXPECT_EQ(CompactnessHu(0, 4), 100);
  EXPECT_EQ(CompactnessHu(3, 4), 70);
}

TEST(CarvingSlic, ClustersKeepToOneSideOfAnEdgeAndKnowTheirMeans) {
  const TestBatch batch({{50, 44, 40}, {70, 30, 25}});
  const auto bright = [](const Voxel& at) { return at.x + at.y - at.z > 25; };
  const auto image =
      batch.ImageOf([&](const Voxel& at) { return (bright(at) ? 600 : 0) + Noise(at, 60); });
  const CpuMask members = batch.Where([](const Voxel& at) { return FromMiddle(at) > 8; });
  const auto clustering = ClusterLayer(batch, image, members, kFineLayer, {});

  struct Tally {
    int count = 0, bright = 0;
    double hu = 0;
    Vec3 place;
  };
  std::map<int, Tally> tallies;
  batch.ForEachVoxel([&](const Voxel& at) {
    if (!at.In(members)) return;
    Tally& tally = tallies[at.box * clustering.per_box + clustering.cluster_of[at.Index()]];
    tally = {tally.count + 1, tally.bright + bright(at), tally.hu + image[at.Index()],
             tally.place + at.Place()};
  });
  EXPECT_GT(tallies.size(), 100);
  int strays = 0;
  for (const auto& [index, tally] : tallies) {
    const Cluster& cluster = clustering.clusters[index];
    ASSERT_EQ(cluster.voxel_count, tally.count);
    EXPECT_NEAR(cluster.mean_hu, tally.hu / tally.count, 1e-2);
    EXPECT_LT(Norm(Vec3{cluster.x, cluster.y, cluster.z} - tally.place * (1.0 / tally.count)),
              1e-3);
    strays += std::min(tally.bright, tally.count - tally.bright);
  }
  EXPECT_LT(strays, batch.Count(Everywhere) / 200);
}

TEST(CarvingSlic, AnEvenImageFallsIntoTheCubesOfTheGrid) {
  const TestBatch batch({{33, 22, 44}});
  const auto clustering =
      ClusterLayer(batch, batch.PerVoxel<int16_t>(), batch.Where(Everywhere), kFineLayer, {});
  // Sampling every other row moves the centroids, and so the borders, by up to a voxel.
  batch.ForEachVoxel([&](const Voxel& at) {
    if (at.y % 11 == 0 || at.y % 11 == 10 || at.z % 11 == 0 || at.z % 11 == 10) return;
    ASSERT_EQ(clustering.cluster_of[at.Index()], at.x / 11 + 3 * (at.y / 11 + 2 * (at.z / 11)));
  });
}

TEST(CarvingSelection, BoneIsWithinTheThresholdBelowTheReferenceOrAnywhereAbove) {
  const Summary layer{.count = 100000, .lowest_hu = -500, .highest_hu = 1500};
  const double threshold = 2000 * std::sqrt(std::log(100000) / (0.4 * 2000 * 1000));  // Eq. 3.
  const auto is_bone = [&](double hu) {
    return IsBone({0, 0, 0, static_cast<float>(hu), 1000}, layer);
  };
  EXPECT_TRUE(is_bone(276 - threshold + 0.1));
  EXPECT_FALSE(is_bone(276 - threshold - 0.1));
  EXPECT_TRUE(is_bone(3000));
}

TEST(CarvingSelection, NeighboursAreTheClustersThatShareAFace) {
  const TestBatch batch({{100, 30, 30}, {20, 90, 25}});
  const auto image = batch.ImageOf([](const Voxel& at) { return Noise(at, 800); });
  const CpuMask members = batch.RandomMask(3, 0.4F);
  const auto clustering = ClusterLayer(batch, image, members, kFineLayer, {});
  std::set<std::pair<int64_t, int>> expected;
  batch.ForEachVoxel([&](const Voxel& at) {
    for (const Voxel& next : {at.Moved(1, 0, 0), at.Moved(0, 1, 0), at.Moved(0, 0, 1)}) {
      if (!at.In(members) || !next.In(members)) continue;
      const int a = clustering.cluster_of[at.Index()];
      const int b = clustering.cluster_of[next.Index()];
      const int first = at.box * clustering.per_box;
      if (a != b) expected.insert({{first + a, b}, {first + b, a}});
    }
  });

  const auto slots = FindNeighbours(batch, members, clustering, kFineLayer);
  std::set<std::pair<int64_t, int>> found;
  for (int64_t i = 0; i < slots.size(); ++i) {
    if (slots[i] != 0) found.emplace(i / kNeighbourSlots, slots[i] - 1);
  }
  EXPECT_EQ(found, expected);
}

TEST(CarvingSelection, KeepsAllThatLiesInsideBoneAndNothingOutsideIt) {
  // A row of nine cubes, of which the second is bone. The fifth is the centre.
  const TestBatch batch({{99, 11, 11}});
  const auto image = batch.ImageOf([](const Voxel& at) { return at.x / 11 == 1 ? 800 : 0; });
  const CpuMask all = batch.Where(Everywhere);
  const auto clustering = ClusterLayer(batch, image, all, kFineLayer, {});
  const CpuMask kept = SelectClusters(batch, image, all, all, clustering, kFineLayer);
  for (int cube = 0; cube < 9; ++cube) {
    EXPECT_EQ(kept[batch.grids()[0].Row(5, 5)][cube * 11 + 5], cube >= 1 && cube <= 4) << cube;
  }
}

TEST(CarvingLayers, CloseInOnAShellAndKeepItsInside) {
  const TestBatch batch({{70, 70, 66}, {66, 66, 90}});  // With three layers, and with five.
  const auto hu = [](const Voxel& at) {
    return (FromMiddle(at) > 18 && FromMiddle(at) < 24 ? 700 : 30) + Noise(at, 100);
  };
  const BoxImages<CpuExecutor> images{batch.ImageOf(hu), batch.Where(Everywhere)};
  const CpuMask coarse = CarveLayers(batch, images, {});
  const auto share_kept = [&](double from, double to) {
    const auto within = [&](const Voxel& at) {
      return FromMiddle(at) >= from && FromMiddle(at) < to;
    };
    return 1.0 * batch.Count([&](const Voxel& at) { return within(at) && at.In(coarse); }) /
           batch.Count(within);
  };
  EXPECT_GT(share_kept(0, 24), 0.95);
  EXPECT_LT(share_kept(30, 100), 0.02);

  const CpuMask region = RegionOfInterest(batch, images.hu, coarse);
  EXPECT_EQ(batch.Count([&](const Voxel& at) { return hu(at) > 300 && !at.In(region); }), 0);
}

}  // namespace
}  // namespace tomoseg::carving
