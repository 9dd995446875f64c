#include <gtest/gtest.h>
#include <hwy/targets.h>
#include <tbb/task_arena.h>

#include <set>

#include "engine/cpu/engine.h"
#include "engine/ops/phantom.h"
#include "tests/support/scans.h"

namespace tomoseg {
namespace {

constexpr WalkOptions kShortWalks{.walks = 7, .steps = 60, .record_every = 3, .uncertainty = true};

WalkResult Walk(const RandomScan& scan) {
  return MakeCpuEngine()->Walk(scan.image.View(), scan.seeds, kShortWalks, {});
}

void ExpectSame(const WalkResult& a, const WalkResult& b) {
  EXPECT_TRUE(std::ranges::equal(a.labels.voxels, b.labels.voxels));
  EXPECT_TRUE(std::ranges::equal(a.uncertainty->voxels, b.uncertainty->voxels));
}

class InstructionSetTest : public testing::TestWithParam<int64_t> {
 protected:
  void TearDown() override { Use(0); }
  static void Use(int64_t targets) {
    hwy::SetSupportedTargetsForTest(targets);
    hwy::GetChosenTarget().DeInit();
  }
};

TEST_P(InstructionSetTest, GivesThePortableResultBitForBit) {
  if ((hwy::SupportedTargets() & GetParam()) == 0) {
    GTEST_SKIP() << "this processor has no " << hwy::TargetName(GetParam());
  }
  for (uint64_t key = 0; key < 30; ++key) {
    const RandomScan scan(key);
    Use(HWY_STATIC_TARGET);
    ASSERT_EQ(MakeCpuEngine()->Hardware(), "portable");
    const WalkResult portable = Walk(scan);
    Use(GetParam());
    ASSERT_NE(MakeCpuEngine()->Hardware(), "portable");
    ExpectSame(Walk(scan), portable);
  }
}

INSTANTIATE_TEST_SUITE_P(Vectors, InstructionSetTest, testing::Values(HWY_AVX2, HWY_AVX3),
                         [](const auto& test) { return hwy::TargetName(test.param); });

TEST(DiffusionTest, NeitherThreadsNorTheOrderOfSeedsMatter) {
  for (uint64_t key = 0; key < 12; ++key) {
    RandomScan scan(key);
    const WalkResult expected = Walk(scan);
    std::ranges::sort(scan.seeds, {}, [](Seed seed) {
      return std::pair(static_cast<Label>(seed.label), RandomBits(0, seed.index));
    });
    tbb::task_arena(1).execute([&] { ExpectSame(Walk(scan), expected); });
  }
}

TEST(DiffusionTest, SeedsStayAsDrawnAndNoLabelIsInvented) {
  for (uint64_t key = 0; key < 12; ++key) {
    const RandomScan scan(key);
    const WalkResult result = Walk(scan);
    std::set<Label> given = {0};
    for (const Seed seed : scan.seeds) {
      given.insert(seed.label);
      EXPECT_EQ(result.labels.voxels[seed.index], seed.label);
      EXPECT_EQ(result.uncertainty->voxels[seed.index], 0);
    }
    for (const Label label : result.labels.voxels) EXPECT_TRUE(given.contains(label));
    for (const float value : result.uncertainty->voxels) EXPECT_TRUE(value >= 0 && value <= 1);
  }
}

TEST(DiffusionTest, AVoxelThatNoWalkHitsIsUncertainBackground) {
  const auto image = Volume<uint8_t>::Zeros({{100, 3, 1, 1}});
  const std::vector seeds = {Seed::At(0, 1), Seed::At(20, 2)};
  const WalkResult result = MakeCpuEngine()->Walk(image.View(), seeds, kShortWalks, {});
  EXPECT_EQ(result.labels.voxels[1], 1);
  EXPECT_EQ(result.labels.voxels[99], 0);
  EXPECT_EQ(result.uncertainty->voxels[99], 1);
}

TEST(DiffusionTest, AllLabelsUpTo65535FollowTheirColumns) {
  // Each column is alike along z, and differs from its neighbours by far more than sigma.
  const Shape shape{{256, 256, 3, 1}};
  const auto image =
      Generate<uint8_t>(shape, [](const Point& at) { return 50 + 100 * ((at[0] + at[1]) % 2); });
  std::vector<Seed> seeds;
  seeds.reserve(kLabelCount);
  for (int label = 0; label < kLabelCount; ++label) seeds.push_back(Seed::At(label, label));
  const WalkResult result =
      MakeCpuEngine()->Walk(image.View(), seeds, {.walks = 4, .steps = 20}, {});
  for (int64_t i = 0; i < shape.Count(); ++i) ASSERT_EQ(result.labels.voxels[i], i % kLabelCount);
}

TEST(DiffusionTest, RecoversThePhantomWhateverItsScaleAndHotVoxels) {
  const Phantom phantom = MakePhantom();
  auto image = Generate<double>(phantom.image.shape,
                                [&](const Point& at) { return 1e-9 * phantom.image[at] + 1; });
  image.voxels[12'345] = 1e30;
  PlacedMarks placed{Marks(image.shape)};
  for (int64_t i = 0; i < image.shape.Count(); ++i) {
    if (phantom.seeds.voxels[i] != 0) placed.marks.Add(i, phantom.seeds.voxels[i]);
  }
  const Seeding seeding = InterpretMarks(image.View(), placed, {});
  const WalkResult result = MakeCpuEngine()->Walk(
      image.View(), seeding.seeds, CompleteWalkOptions({}, image.View(), seeding), {});
  for (const int label : {1, 2, 3}) EXPECT_GT(Dice(result.labels, phantom.truth, label), 0.9);
}

TEST(DiffusionTest, ProgressRisesToOneAndCanCancel) {
  const RandomScan scan(1);
  std::vector<double> reports;
  MakeCpuEngine()->Walk(scan.image.View(), scan.seeds, kShortWalks,
                        Progress([&](double fraction) { reports.push_back(fraction); }));
  EXPECT_TRUE(std::ranges::is_sorted(reports));
  EXPECT_DOUBLE_EQ(reports.back(), 1);
  const Progress cancelling([](double fraction) {
    if (fraction > 0.1) throw Cancelled();
  });
  EXPECT_THROW(MakeCpuEngine()->Walk(scan.image.View(), scan.seeds, kShortWalks, cancelling),
               Cancelled);
}

TEST(WalkOptionsTest, GivenValuesStandAndChosenStepsGrowWithTheGap) {
  const VolumeInfo image{{{50, 50, 200, 1}}};
  const auto with_gap = [](int64_t gap) {
    return Seeding{SeedKind::kSlices, {{2, 0, 0}, {2, 0, gap}}, std::vector<Seed>(5000)};
  };
  const WalkOptions given = CompleteWalkOptions({.walks = 10, .steps = 4000}, image, with_gap(9));
  EXPECT_EQ(given.walks, 10);
  EXPECT_EQ(given.steps, 4000);
  EXPECT_EQ(given.record_every % 2, 1);
  // Diffusion covers twice the distance in four times the steps.
  EXPECT_NEAR(CompleteWalkOptions({}, image, with_gap(20)).steps,
              4 * CompleteWalkOptions({}, image, with_gap(10)).steps, 4);
}

TEST(WalkOptionsTest, FewLongWalksStillLeaveTensOfHitsInEachVoxel) {
  const VolumeInfo image{{{100, 100, 160, 1}}};
  const Seeding seeding{SeedKind::kSlices, {{2, 0, 40}, {2, 0, 120}}, std::vector<Seed>(20'000)};
  const WalkOptions options = CompleteWalkOptions({.walks = 1}, image, seeding);
  EXPECT_GT(
      std::ssize(seeding.seeds) * (options.steps / options.record_every) / image.shape.Count(), 30);
}

}  // namespace
}  // namespace tomoseg
