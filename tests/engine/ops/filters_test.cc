#include "engine/ops/filters.h"

#include <gtest/gtest.h>

#include <cmath>

#include "engine/cpu/executor.h"
#include "engine/ops/flow.h"

namespace tomoseg {
namespace {

using Floats = Raster<CpuExecutor, float>;

template <typename Function>
Floats Sampled(const Int3& size, const Function& function) {
  CpuExecutor cpu;
  Floats raster(cpu, size);
  const RasterView<float> view = raster.view();
  cpu.ForEachVoxel(raster.shape(),
                   [&](int x, int y, int z, int64_t i) { view[i] = function(x, y, z); });
  return raster;
}

TEST(BlurTest, SpreadsAPointByEachAxisSigma) {
  CpuExecutor cpu;
  Floats raster =
      Sampled({61, 21, 9}, [](int x, int y, int z) { return x == 30 && y == 10 && z == 4; });
  const Float3 sigma = {5.5, 1.7, 0.6};
  Blur(cpu, raster, sigma);
  for (int axis = 0; axis < 3; ++axis) {
    double mass = 0;
    double variance = 0;
    for (int64_t i = 0; i < raster.shape().Count(); ++i) {
      mass += raster.view()[i];
      variance +=
          raster.view()[i] * std::pow(raster.shape().At(i)[axis] - raster.size()[axis] / 2, 2);
    }
    EXPECT_NEAR(mass, 1, 1e-5);
    EXPECT_NEAR(std::sqrt(variance), sigma[axis], 1e-3);
  }
}

TEST(BlurTest, KeepsAConstantInARasterNarrowerThanItsTaps) {
  CpuExecutor cpu;
  Floats raster = Sampled({3, 2, 5}, [](int, int, int) { return 7; });
  Blur(cpu, raster, {9, 9, 9});
  for (const float value : std::move(raster).ToHost(cpu)) EXPECT_NEAR(value, 7, 1e-5);
}

TEST(ResizeTest, ARampSurvivesShrinkingAndEnlarging) {
  CpuExecutor cpu;
  const Floats ramp = Sampled({24, 12, 8}, [](int x, int y, int z) { return x + 2 * y - 3 * z; });
  const Int3 factor = {4, 3, 2};
  const Floats back = Enlarge(cpu, Shrink(cpu, ramp.view(), factor).view(), factor, ramp.size());
  EXPECT_NEAR(back.view()(9, 5, 3), 10, 1e-4);
  EXPECT_NEAR(back.view()(20, 2, 6), 6, 1e-4);
}

double Texture(double x, double y, double z) {
  return 40 * (std::sin(x / 5 + y / 9) + std::cos(y / 4 - z / 7) + std::sin(z / 4 + x / 11));
}

TEST(FlowTest, FindsAShiftOfSeveralVoxels) {
  CpuExecutor cpu;
  const Floats from = Sampled({48, 48, 48}, Texture);
  const Floats to =
      Sampled(from.size(), [](int x, int y, int z) { return Texture(x - 3.5, y + 2, z - 1.25); });
  const auto flow = EstimateFlow<3>(cpu, from.view(), to.view(), {});
  EXPECT_NEAR(flow[0].view()(22, 25, 24), 3.5, 0.15);
  EXPECT_NEAR(flow[1].view()(22, 25, 24), -2, 0.15);
  EXPECT_NEAR(flow[2].view()(22, 25, 24), 1.25, 0.15);
}

TEST(FlowTest, PlanesMoveApartFromEachOther) {
  CpuExecutor cpu;
  const Floats from = Sampled({64, 64, 3}, Texture);
  const Floats to =
      Sampled(from.size(), [](int x, int y, int z) { return Texture(x - z, y + z, z); });
  const auto flow = EstimateFlow<2>(cpu, from.view(), to.view(), {});
  for (int z = 0; z < 3; ++z) {
    EXPECT_NEAR(flow[0].view()(30, 33, z), z, 0.1);
    EXPECT_NEAR(flow[1].view()(30, 33, z), -z, 0.1);
  }
}

}  // namespace
}  // namespace tomoseg
