#include <gtest/gtest.h>

#include <algorithm>

#include "engine/cpu/executor.h"
#include "gpu/devices.h"
#include "gpu/executor.cuh"
#include "tests/engine/vertebra/carving/phantom.h"

namespace tomoseg::carving {
namespace {

TEST(CarvingOnGpu, MatchesTheCpuAndRepeats) {
  if (GpuMemoryBytes().empty()) GTEST_SKIP() << "no GPU";
  Phantom phantom = TwoVertebrae();
  phantom.vertebrae[0].pose = Turn(0, 10) * phantom.vertebrae[0].pose;
  phantom.lung_from_x_mm = 19;
  const auto scan = phantom.Scan();
  const auto boxes = phantom.Boxes();
  CpuExecutor cpu;
  CudaExecutor gpu;
  const Volume<Label> expected = CarveVertebrae(cpu, scan.View(), boxes, {});
  ASSERT_GT(std::ranges::count(expected.voxels, boxes[0].label), 0);
  for (int run = 0; run < 2; ++run) {
    const Volume<Label> labels = CarveVertebrae(gpu, scan.View(), boxes, {});
    EXPECT_TRUE(std::ranges::equal(labels.voxels, expected.voxels));
  }
}

}  // namespace
}  // namespace tomoseg::carving
