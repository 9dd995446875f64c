#include "engine/ops/preview.h"

#include <gtest/gtest.h>

#include "tests/support/scans.h"

namespace tomoseg {
namespace {

constexpr Shape kShape{{20, 20, 20, 1}};

/// A cube at the patient's left, back and head.
Picture PreviewOf(const Affine& to_patient) {
  const auto labels = Generate<Label>(kShape,
                                      [&](const Point& at) {
                                        const Vec3 mm = to_patient(ToVec3(at));
                                        return mm.x > 12 && mm.y > 12 && mm.z > 12;
                                      },
                                      {to_patient});
  const auto image = Volume<uint8_t>::Zeros(kShape, {to_patient});
  return DrawPreview(image.View(), {}, labels.View(), CountLabels(labels.View()));
}

TEST(PreviewTest, ShowsThePatientAsRadiologistsDoHoweverTheArrayLies) {
  const Picture picture = PreviewOf({});
  const auto is_red = [&](int panel, double across, double down) {
    const auto x = static_cast<int>((panel + across) * picture.width / 3);
    const Rgb pixel = picture.pixels[static_cast<int>(down * picture.height) * picture.width + x];
    return pixel[0] > 2 * pixel[1];
  };
  EXPECT_TRUE(is_red(0, 0.85, 0.85));
  EXPECT_TRUE(is_red(1, 0.85, 0.15));
  EXPECT_TRUE(is_red(2, 0.85, 0.15));
  EXPECT_FALSE(is_red(1, 0.85, 0.85));
  EXPECT_EQ(PreviewOf({{Vec3{0, 0, -1}, Vec3{-1, 0, 0}, Vec3{0, 1, 0}}, {19, 0, 19}}).pixels,
            picture.pixels);
}

TEST(TypicalRangeTest, IgnoresPaddingAndHotVoxels) {
  auto image = Generate<float>(Shape{{100, 100, 100, 1}}, [](const Point& at) {
    return at[0] < 90 ? -3024 : 100 * NoiseAt(at);
  });
  for (const int64_t index : {99, 599, 999'999}) image.voxels[index] = 1e9;
  const GreyRange range = TypicalRange(image.View());
  EXPECT_NEAR(range.low, 0.1, 0.2);
  EXPECT_NEAR(range.high, 99.9, 0.2);
}

TEST(TypicalRangeTest, IsNeverEmpty) {
  auto image = Volume<uint8_t>::Zeros(kShape);
  EXPECT_EQ(TypicalRange(image.View()).high, 1);
  std::fill_n(image.voxels.begin(), 100, 7);
  EXPECT_EQ(TypicalRange(image.View()).low, 0);
  EXPECT_EQ(TypicalRange(image.View()).high, 7);
}

}  // namespace
}  // namespace tomoseg
