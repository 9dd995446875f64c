// The CPU's shapes are tested against phantoms, so these need only equal them.

#include <gtest/gtest.h>

#include "gpu/devices.h"
#include "gpu/engine.h"
#include "tests/engine/shape/phantoms.h"

namespace tomoseg {
namespace {

class CudaShapesTest : public testing::Test {
 protected:
  void SetUp() override {
    if (GpuMemoryBytes().empty()) GTEST_SKIP() << "there is no GPU";
  }

  /// `run` takes an Engine. The GPU runs twice, since a race would not show every time.
  static void ExpectTheCpuResult(const auto& run) {
    const ShapeResult expected = run(*MakeCpuEngine());
    const auto cuda = MakeCudaEngine(0);
    for (int time = 0; time < 2; ++time) {
      const ShapeResult result = run(*cuda);
      EXPECT_TRUE(Same(result.labels, expected.labels));
      EXPECT_EQ(result.radius_mm, expected.radius_mm);
      EXPECT_EQ(result.iterations, expected.iterations);
    }
  }
};

TEST_F(CudaShapesTest, RefineAndTrackOnAnyGridBitForBit) {
  for (uint64_t key = 0; key < 20; ++key) {
    SCOPED_TRACE(key);
    const RandomFrame frame(key);
    const LabelledFrame start = {frame.image.View(), frame.labels.View()};
    const Volume<float> next = Noisy(frame.labels, 1e-3, key);
    ExpectTheCpuResult([&](Engine& engine) {
      return engine.Refine(start.image, start.labels, frame.pinned, {}, {});
    });
    ExpectTheCpuResult([&](Engine& engine) {
      return engine.Track(start, start, next.View(), DefaultTrackOptions(start.image, key % 2 + 2),
                          {});
    });
  }
}

TEST_F(CudaShapesTest, RefineAndTrackALargeBallBitForBit) {
  constexpr Shape kShape = {{160, 150, 140, 1}};
  const Volume<Label> labels = Ball(kShape, {75, 75, 70}, 50);
  const Volume<float> image = Noisy(labels, 2);
  const Volume<float> next = Noisy(Ball(kShape, {79, 73, 71}, 52), 2, 1);
  const LabelledFrame start = {image.View(), labels.View()};
  ExpectTheCpuResult(
      [&](Engine& engine) { return engine.Refine(next.View(), start.labels, {}, {}, {}); });
  ExpectTheCpuResult([&](Engine& engine) {
    return engine.Track(start, start, next.View(), DefaultTrackOptions(start.image, kTimeAxis), {});
  });
}

}  // namespace
}  // namespace tomoseg
