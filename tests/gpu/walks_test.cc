#include <gtest/gtest.h>

#include "engine/cpu/engine.h"
#include "gpu/devices.h"
#include "gpu/engine.h"
#include "tests/support/corrections.h"
#include "tests/support/team.h"

namespace tomoseg {
namespace {

// The CPU's walks are tested against the exact distribution, so these need only equal them.
TEST(CudaWalksTest, GiveTheCpuResultBitForBit) {
  if (GpuMemoryBytes().empty()) GTEST_SKIP() << "there is no GPU";
  const auto cuda = MakeCudaEngine(0);
  const auto cpu = MakeCpuEngine();
  for (uint64_t key = 0; key < 30; ++key) {
    const RandomScan scan(key);
    const WalkOptions options{.walks = key < 27 ? 10 : 1000,
                              .steps = 300,
                              .record_every = 5,
                              .seed_kind = key % 2 == 0 ? SeedKind::kSlices : SeedKind::kScribbles,
                              .uncertainty = true};
    const WalkResult expected = cpu->Walk(scan.image.View(), scan.seeds, options, {});
    const WalkResult result = cuda->Walk(scan.image.View(), scan.seeds, options, {});
    EXPECT_TRUE(std::ranges::equal(result.labels.voxels, expected.labels.voxels)) << key;
    EXPECT_TRUE(std::ranges::equal(result.uncertainty->voxels, expected.uncertainty->voxels))
        << key;
  }
}

TEST(CudaWalksTest, KeepAndCorrectAsTheCpuDoesBitForBit) {
  if (GpuMemoryBytes().empty()) GTEST_SKIP() << "there is no GPU";
  const auto cuda = MakeCudaEngine(0);
  const auto cpu = MakeCpuEngine();
  for (uint64_t key = 0; key < 24; ++key) {
    EditedScan scan(key);
    KeptWalks expected(*cpu, scan.image.View(), scan.Seeds(), scan.options);
    KeptWalks walks(*cuda, scan.image.View(), scan.Seeds(), scan.options);
    BackwardsTeam team;
    ASSERT_TRUE(AreSame(cuda->WalkAsTeam(walks.image, walks.seeds, walks.options, team, {}, {}),
                        expected.last.result));
    for (int edit = 0; edit < 4; ++edit) {
      scan.Edit();
      EarlierWalks earlier = walks.Earlier();
      if (edit == 2) earlier.labels = {};
      walks.Correct(scan.Seeds(), earlier);
      expected.Correct(scan.Seeds());
      ASSERT_TRUE(AreSame(walks.last.result, expected.last.result)) << key << " " << edit;
      ASSERT_TRUE(walks.parts == expected.parts) << key << " " << edit;
    }
  }
}

}  // namespace
}  // namespace tomoseg
