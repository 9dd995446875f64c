#include <gtest/gtest.h>

#include <limits>

#include "engine/ops/components.h"
#include "engine/ops/resample.h"

namespace tomoseg {
namespace {

TEST(Resample, KeepsALinearFieldOnAShearedGrid) {
  const auto field = [](Vec3 p) { return 3 * p.x - 2 * p.y + 0.5 * p.z; };
  const Affine sheared = {{Vec3{0, -0.4, 0}, Vec3{0.5, 0, 0.1}, Vec3{0.3, 0, 2}}, {-15, 10, -20}};
  auto image = Volume<double>::Zeros({{50, 50, 20, 1}}, {sheared});
  ForEachPoint(Region::Of(image.shape),
               [&](const Point& at) { image[at] = field(sheared(ToVec3(at))); });
  const Affine grid = {.steps = Affine::Scaling({1.5, 1.5, 1.5}).steps, .origin = {-3, -3, -3}};

  const Volume<float> result = Resample(image.View(), {{5, 5, 5, 1}}, grid, -1000);

  ForEachPoint(Region::Of(result.shape),
               [&](const Point& at) { EXPECT_NEAR(result[at], field(grid(ToVec3(at))), 1e-4); });
}

TEST(Resample, TakesPaddingNanAndTheOutsideForTheLowestValue) {
  auto image = Volume<float>::Zeros({{3, 1, 1, 1}});
  image.voxels[0] = -3000;
  image.voxels[2] = std::numeric_limits<float>::quiet_NaN();

  const auto result = Resample(image.View(), {{8, 1, 1, 1}}, Affine::Scaling({0.5, 1, 1}), -100);

  EXPECT_EQ(std::vector(result.voxels.begin(), result.voxels.end()),
            (std::vector<float>{-100, -50, 0, -50, -100, -100, -100, -100}));
}

TEST(Components, JoinByFacesOnlyAndComeLargestFirst) {
  const auto components = Components({{1, 1, 1, 0}, {5, 5, 5, 1}}, [](const Point& at) {
    return at == Point{1, 1, 1, 0} || (at[0] == 2 && at[1] == 2);
  });

  ASSERT_EQ(components.size(), 2);
  EXPECT_EQ(components[0].size(), 4);
  EXPECT_EQ(components[1], (std::vector<Point>{{1, 1, 1, 0}}));
}

}  // namespace
}  // namespace tomoseg
