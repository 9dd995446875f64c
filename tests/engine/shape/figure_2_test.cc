// The top row of the paper's Fig. 2: the same mean inside and outside, but different variances. No
// threshold, edge or model of means alone can find this object.

#include <gtest/gtest.h>

#include "tests/engine/shape/phantoms.h"

namespace tomoseg {
namespace {

constexpr Shape kShape = {{128, 128, 1, 1}};
constexpr Vec3 kCentre = {64, 64, 0};

/// The sigmas outside and inside.
class Figure2Test : public testing::TestWithParam<std::pair<float, float>> {
 protected:
  Volume<Label> Walks() const {
    std::vector<Seed> rings;
    for (const Label label : {0, 1}) {
      for (int64_t i = 0; i < kShape.Count(); ++i) {
        const double radius = Norm(ToVec3(kShape.At(i)) - kCentre);
        if (label == 0 ? std::abs(radius - 51) < 1.5 : std::abs(radius - 21) < 2.25)
          rings.push_back(Seed::At(i, label));
      }
    }
    const WalkOptions options{.walks = 20, .steps = 3000, .seed_kind = SeedKind::kScribbles};
    return MakeCpuEngine()->Walk(image.View(), rings, options, {}).labels;
  }

  /// A flower with five petals.
  const Volume<Label> truth = Generate<Label>(kShape, [](const Point& at) {
    const Vec3 offset = ToVec3(at) - kCentre;
    return Norm(offset) < 36 + 10 * std::cos(5 * std::atan2(offset.y, offset.x));
  });
  const Volume<float> image = Paint(truth, [](Label label, const Point& at) {
    return 128 + (label == 0 ? GetParam().first : GetParam().second) * NormalAt(at);
  });
  /// The best that can be done without the image: halfway between the seeds.
  const Volume<Label> circle = Ball(kShape, kCentre, 36);
};

TEST_P(Figure2Test, WalksFindTheObject) {
  EXPECT_LT(Dice(circle, truth, 1), 0.83);
  EXPECT_GT(Dice(Walks(), truth, 1), 0.9);
}

TEST_P(Figure2Test, ShapesFindTheObjectFromACircle) {
  const ShapeResult result = Refine(image, circle);
  EXPECT_TRUE(result.converged);
  EXPECT_GT(Dice(result.labels, truth, 1), 0.96);
}

TEST_P(Figure2Test, ShapesImproveOnTheWalks) {
  const Volume<Label> walked = Walks();
  const double dice = Dice(Refine(image, walked).labels, truth, 1);
  EXPECT_GT(dice, Dice(walked, truth, 1));
  EXPECT_GT(dice, 0.96);
}

INSTANTIATE_TEST_SUITE_P(Variances, Figure2Test,
                         testing::Values(std::pair(10.0F, 30.0F), std::pair(30.0F, 10.0F)),
                         [](const auto& test) {
                           return test.index == 0 ? "NoisyInside" : "NoisyOutside";
                         });

}  // namespace
}  // namespace tomoseg
