#include <gtest/gtest.h>
#include <tbb/task_arena.h>

#include "engine/cpu/engine.h"
#include "engine/walk/hit_packing.h"
#include "tests/support/corrections.h"
#include "tests/support/team.h"

namespace tomoseg {
namespace {

TEST(HitPackingTest, AnyRunComesBackAndTakesTheWordsThatWerePromised) {
  for (uint64_t key = 0; key < 400; ++key) {
    std::array<uint32_t, HitCounter::kRunVoxels> run{};
    for (size_t i = 0; i < run.size(); ++i) {
      const bool is_hit = RandomUnit(key, i) < static_cast<float>(key % 5) / 4;
      if (is_hit) run[i] = RandomBits(key + 1, i) >> (32 + (key + i / 32) % 32);
    }
    if (key % 7 == 1) run[key % run.size()] = UINT32_MAX;
    std::vector<uint64_t> words(hit_packing::PackedWords(run.data()) + 1, 42);
    hit_packing::Pack(run.data(), words.data());
    ASSERT_EQ(words.back(), 42);
    decltype(run) sum{};
    hit_packing::AddPacked(words.data(), 1, sum.data());
    ASSERT_EQ(sum, run);
    hit_packing::AddPacked(words.data(), UINT32_MAX, sum.data());
    ASSERT_EQ(sum, decltype(run){});
  }
}

TEST(CorrectionTest, ChainsOfEditsEqualFreshRunsBitForBit) {
  const auto engine = MakeCpuEngine();
  int from_cache = 0;
  int on_a_slab = 0;
  for (uint64_t key = 0; key < 48; ++key) {
    EditedScan scan(key);
    KeptWalks walks(*engine, scan.image.View(), scan.Seeds(), scan.options);
    ASSERT_TRUE(walks.EqualsAFreshRun()) << key;
    for (int edit = 0; edit < 5; ++edit) {
      scan.Edit();
      walks.Correct(scan.Seeds());
      ASSERT_TRUE(walks.EqualsAFreshRun()) << key << " " << edit;
      from_cache += !walks.last.ran_afresh;
      on_a_slab +=
          walks.last.seeds_added > 0 && walks.last.voxels_prepared < scan.image.shape.Count();
    }
  }
  EXPECT_GT(from_cache, 200);
  EXPECT_GT(on_a_slab, 60);
}

TEST(TeamWalksTest, EqualOneDevicesBitForBitAndCanBeCorrected) {
  const auto engine = MakeCpuEngine();
  int from_cache = 0;
  for (uint64_t key = 0; key < 20; ++key) {
    EditedScan scan(key);
    KeptWalks walks(*engine, scan.image.View(), scan.Seeds(), scan.options);
    BackwardsTeam team;
    walks.parts[0].clear();
    walks.last.result = engine->WalkAsTeam(walks.image, walks.seeds, walks.options, team,
                                           AppendingTo(walks.parts[0]), {});
    ASSERT_TRUE(walks.EqualsAFreshRun()) << key;
    scan.Edit();
    walks.Correct(scan.Seeds());
    ASSERT_TRUE(walks.EqualsAFreshRun()) << key;
    from_cache += !walks.last.ran_afresh;
  }
  EXPECT_GT(from_cache, 12);
}

/// Two labels in slices along z, through a noisy image.
class SlicesTest : public testing::Test {
 protected:
  static constexpr Shape kShape{{20, 18, 200, 1}};
  static constexpr int64_t kPlane = kShape.size[0] * kShape.size[1];

  static std::vector<Seed> SeedsIn(std::vector<int64_t> planes, Point flipped = {}) {
    return SeedsWhere(kShape, [&](const Point& at) {
      return std::ranges::count(planes, at[2]) == 0 ? -1 : (at[0] >= 10) != (at == flipped);
    });
  }

  const std::unique_ptr<Engine> engine_ = MakeCpuEngine();
  const Volume<float> image_ = Generate<float>(kShape, [](const Point& at) { return NoiseAt(at); });
  KeptWalks walks_{*engine_,
                   image_.View(),
                   SeedsIn({10, 20, 100, 190}),
                   {.walks = 3, .steps = 30, .record_every = 3, .uncertainty = true}};
};

TEST_F(SlicesTest, AnAddedSliceCostsItsOwnWalksAndTheSlabAroundIt) {
  walks_.Correct(SeedsIn({10, 20, 100, 110, 190}));
  EXPECT_TRUE(walks_.EqualsAFreshRun());
  EXPECT_EQ(walks_.last.seeds_added, kPlane);
  EXPECT_EQ(walks_.last.seeds_subtracted, 0);
  EXPECT_LT(walks_.last.voxels_prepared, 60 * kPlane);
  EXPECT_LT(walks_.last.voxels_settled, 60 * kPlane);
  EXPECT_LT(walks_.parts[1].size(), walks_.parts[0].size() / 3);
}

TEST_F(SlicesTest, ARelabelledVoxelCostsItsWalksAndThoseOfItsEightNeighbours) {
  walks_.Correct(SeedsIn({10, 20, 100, 190}, {4, 4, 100, 0}));
  EXPECT_TRUE(walks_.EqualsAFreshRun());
  EXPECT_EQ(walks_.last.seeds_subtracted, 9);
  EXPECT_EQ(walks_.last.seeds_added, 9);
}

TEST_F(SlicesTest, TheSameSeedsInAnotherOrderCostNothing) {
  std::vector<Seed> seeds = walks_.seeds;
  std::reverse(seeds.begin(), seeds.begin() + 100);
  walks_.Correct(seeds);
  EXPECT_TRUE(walks_.EqualsAFreshRun());
  EXPECT_EQ(walks_.last.seeds_added + walks_.last.voxels_settled, 0);
}

TEST_F(SlicesTest, MapsThatWereNotKeptComeFromTheCache) {
  EarlierWalks earlier = walks_.Earlier();
  earlier.uncertainty = {};
  walks_.Correct(SeedsIn({10, 20, 190}), earlier);
  EXPECT_TRUE(walks_.EqualsAFreshRun());
  EXPECT_EQ(walks_.last.seeds_subtracted, kPlane);

  std::vector<std::byte> joined;
  for (const auto& part : walks_.parts) AppendingTo(joined)(part);
  walks_.Correct(SeedsIn({10, 20, 50, 190}), {.seeds = walks_.seeds, .hits = {joined}});
  EXPECT_TRUE(walks_.EqualsAFreshRun());
  EXPECT_FALSE(walks_.last.ran_afresh);
}

TEST_F(SlicesTest, ACacheThatDoesNotFitIsNotUsed) {
  const std::vector<std::function<void(KeptWalks&)>> mishaps = {
      [](KeptWalks& w) { w.parts.clear(); },
      [](KeptWalks& w) { w.parts.pop_back(); },
      [](KeptWalks& w) { w.parts.erase(w.parts.begin()); },
      [](KeptWalks& w) { w.parts.push_back(w.parts.back()); },
      [](KeptWalks& w) { w.parts[0].resize(w.parts[0].size() - 40); },
      [](KeptWalks& w) { w.parts[0].resize(1001); },
      [](KeptWalks& w) { w.parts[0][13] = std::byte{'0'}; },  // The version.
      [](KeptWalks& w) { std::fill_n(w.parts[0].begin() + 32, 40, std::byte{0}); },
      [](KeptWalks& w) { w.parts[0][80] ^= std::byte{1}; },  // In the first chunk.
      [](KeptWalks& w) { w.seeds.pop_back(); },
      [](KeptWalks& w) { w.options.walks = 4; },
      [](KeptWalks& w) { w.options.seed_kind = SeedKind::kScribbles; }};
  for (size_t i = 0; i < mishaps.size(); ++i) {
    KeptWalks walks(*engine_, image_.View(), SeedsIn({10, 20, 100, 190}), walks_.options);
    walks.Correct(SeedsIn({10, 20, 30, 100, 190}));
    mishaps[i](walks);
    walks.Correct(SeedsIn({5, 10, 20, 30, 100, 190}));
    EXPECT_TRUE(walks.last.ran_afresh) << i;
    EXPECT_TRUE(walks.EqualsAFreshRun()) << i;
    walks.Correct(walks_.seeds);
    EXPECT_FALSE(walks.last.ran_afresh) << i;
  }
}

TEST_F(SlicesTest, ReplacingMostSeedsRunsAfresh) {
  walks_.Correct(SeedsIn({10, 50, 150}));
  EXPECT_TRUE(walks_.last.ran_afresh);
  EXPECT_TRUE(walks_.EqualsAFreshRun());
}

TEST_F(SlicesTest, TheCacheIsTheSameOnOneThread) {
  tbb::task_arena(1).execute([&] {
    EXPECT_EQ(KeptWalks(*engine_, image_.View(), walks_.seeds, walks_.options).parts, walks_.parts);
  });
}

TEST_F(SlicesTest, ACancelledCorrectionWritesNothing) {
  const Progress cancelling([](double fraction) {
    if (fraction > 0.8) throw Cancelled();
  });
  std::vector<std::byte> part;
  EXPECT_THROW(engine_->Correct(image_.View(), SeedsIn({10, 20, 100}), walks_.options,
                                walks_.Earlier(), AppendingTo(part), cancelling),
               Cancelled);
  EXPECT_TRUE(part.empty());
}

TEST_F(SlicesTest, WhatTheSinkThrowsReachesTheCallerAndEndsTheWriting) {
  int calls = 0;
  const HitSink failing = [&](std::span<const std::byte>) {
    if (++calls == 3) throw std::length_error("the disk is full");
  };
  EXPECT_THROW(engine_->WalkAndKeep(image_.View(), walks_.seeds, walks_.options, failing, {}),
               std::length_error);
  EXPECT_EQ(calls, 3);
}

TEST(CorrectionTest, WalksThatLeaveTheSlabAreRunAgainOnTheWholeImage) {
  // Along a tube one voxel wide, across thick slices, walks get far beyond their free spread.
  const Shape shape{{17, 17, 120, 1}};
  const auto image = Generate<uint8_t>(
      shape, [](const Point& at) { return at[0] == 8 && at[1] == 8 ? 200 : 10 + at[0]; },
      {Affine::Scaling({1, 1, 20})});
  const auto seeds = [&](int64_t z) {
    return std::vector{Seed::At(0, 0), Seed::At(1, 0), Seed::At(shape.Index({8, 8, z, 0}), 1)};
  };
  const auto engine = MakeCpuEngine();
  KeptWalks walks(*engine, image.View(), seeds(60),
                  {.walks = 50, .steps = 200, .uncertainty = true});
  walks.Correct(seeds(61));
  EXPECT_FALSE(walks.last.ran_afresh);
  EXPECT_EQ(walks.last.voxels_prepared, shape.Count());
  EXPECT_TRUE(walks.EqualsAFreshRun());
}

TEST(CorrectionOptionsTest, GivenWalksAndStepsSettleAllWhereverTheSeedsAre) {
  const VolumeInfo image{{{100, 100, 160, 1}}};
  const WalkOptions asked{.walks = 10, .steps = 4000};
  const auto interval = [&](SeedKind kind, int64_t gap, size_t seeds) {
    const Seeding seeding{kind, {{2, 0, 0}, {2, 0, gap}}, std::vector<Seed>(seeds)};
    return CompleteWalkOptions(asked, image, seeding).record_every;
  };
  EXPECT_EQ(interval(SeedKind::kSlices, 4, 20'000), interval(SeedKind::kSlices, 150, 20'000));
  // A scribble may have to cover any number of voxels.
  EXPECT_EQ(interval(SeedKind::kScribbles, 4, 20), 3);
  EXPECT_EQ(interval(SeedKind::kScribbles, 4, 900'000), 3);
}

TEST(CorrectionOptionsTest, TheValuesThatWereChosenRepeatTheRun) {
  const VolumeInfo image{{{50, 50, 200, 1}}};
  for (const int64_t gap : {2, 9, 40, 199}) {
    Seeding seeding{SeedKind::kSlices, {{2, 0, 0}, {2, 0, gap}}, std::vector<Seed>(5000)};
    const WalkOptions first = CompleteWalkOptions({}, image, seeding);
    seeding.slices.insert(seeding.slices.begin() + 1, {2, 0, gap / 2});
    seeding.seeds.resize(7500);
    EXPECT_EQ(CompleteWalkOptions({first.walks, first.steps}, image, seeding).record_every,
              first.record_every);
  }
}

}  // namespace
}  // namespace tomoseg
