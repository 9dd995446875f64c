#include "engine/shape/shapes.h"

#include <gmock/gmock.h>
#include <tbb/task_arena.h>

#include <limits>
#include <set>

#include "base/error.h"
#include "tests/engine/shape/phantoms.h"

namespace tomoseg {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

constexpr Shape kPlane = {{96, 96, 1, 1}};
constexpr Vec3 kMiddle = {48, 48, 0};

TEST(ShapesTest, FindABallFromARoughOne) {
  constexpr Shape kShape = {{48, 48, 48, 1}};
  const Volume<Label> truth = Ball(kShape, {24, 24, 24}, 14);
  const Volume<float> image = Noisy(truth, 2);
  for (const auto& start : {Ball(kShape, {24, 24, 24}, 8), Ball(kShape, {24, 24, 24}, 19),
                            Ball(kShape, {28, 21, 26}, 14)}) {
    const ShapeResult result = Refine(image, start);
    EXPECT_TRUE(result.converged);
    EXPECT_GT(Dice(result.labels, truth, 1), 0.97) << "from " << Dice(start, truth, 1);
  }
}

TEST(ShapesTest, LeaveLabelsThatAreRight) {
  const Volume<Label> truth = Ball(kPlane, kMiddle, 20);
  const ShapeResult result = Refine(Noisy(truth, 20), truth);
  EXPECT_TRUE(Same(result.labels, truth));
  EXPECT_TRUE(result.converged);
  EXPECT_LE(result.iterations, 5);
}

TEST(ShapesTest, LocalModelsCopeWithUnevenLight) {
  const Volume<Label> truth = Ball(kPlane, kMiddle, 30);
  const Volume<float> image = Paint(truth, [](Label label, const Point& at) {
    return 4 * label + 0.2 * at[0] + 0.3 * NormalAt(at);
  });
  const Volume<Label> start = Ball(kPlane, {50, 47, 0}, 30);
  EXPECT_GT(Dice(Refine(image, start, {.k = 1, .inertia = 0}).labels, truth, 1), 0.99);
  EXPECT_GT(Dice(Refine(image, start).labels, truth, 1), Dice(start, truth, 1) + 0.01);
}

TEST(ShapesTest, OnlyGlobalModelsFindABorderThatIsOutOfSight) {
  const Volume<Label> truth = Ball(kPlane, kMiddle, 30);
  const Volume<float> image = Noisy(truth, 20);
  const Volume<Label> start = Ball(kPlane, kMiddle, 12);
  EXPECT_GT(Dice(Refine(image, start, {.k = 0, .inertia = 0}).labels, truth, 1), 0.99);
  EXPECT_LT(Dice(Refine(image, start, {.k = 1, .inertia = 0}).labels, truth, 1), 0.5);
}

// Eq. 3 pulls a sphere inwards by 2 alpha / R, and a clear image holds it by at most 5.
TEST(ShapesTest, AlphaRemovesBallsBelowTheCriticalRadiusWhateverTheSpacing) {
  constexpr double kAlpha = 20;
  constexpr double kCriticalRadius = 2 * kAlpha / 5;
  for (const Vec3 spacing : {Vec3{1, 1, 1}, Vec3{1, 1, 2}, Vec3{2, 1, 1}}) {
    const auto left_of = [&](double radius) {
      const Volume<Label> ball = Ball({{40, 40, 40, 1}}, {20, 20, 20}, radius, spacing);
      const auto image = Paint(ball, [](Label label, const Point&) { return label; });
      return Dice(Refine(image, ball, {.alpha = kAlpha, .inertia = 0}).labels, ball, 1);
    };
    EXPECT_EQ(left_of(0.7 * kCriticalRadius), 0);
    EXPECT_GT(left_of(1.4 * kCriticalRadius), 0.85);
  }
}

TEST(ShapesTest, InertiaStopsALeakIntoTissueOfTheSameGrey) {
  const Volume<Label> organ = Ball(kPlane, {30, 48, 0}, 20);
  const Volume<float> image = Paint(organ, [](Label label, const Point& at) {
    const bool bright = label == 1 || (at[0] > 40 && std::abs(at[1] - 48) < 7);
    return 10 * bright + 0.5 * TextureAt(ToVec3(at));
  });
  EXPECT_GT(Dice(Refine(image, organ).labels, organ, 1), 0.98);
  EXPECT_LT(Dice(Refine(image, organ, {.inertia = 0}).labels, organ, 1), 0.85);
}

TEST(ShapesTest, InertiaHoldsAShadedObjectEvenIfTheBackgroundIsPureNoise) {
  const Volume<Label> bone = Ball({{400, 400, 1, 1}}, {200, 200, 0}, 12);
  const Volume<float> image = Paint(bone, [](Label label, const Point& at) {
    const bool spur = at[0] > 200 && at[0] < 250 && std::abs(at[1] - 200) < 2;
    return (label == 1 || spur ? 8 + 3 * std::sin(at[0] / 2.0) : 0) + NormalAt(at);
  });
  EXPECT_LT(CountLabel(Refine(image, bone).labels, 1), CountLabel(bone, 1) + 40);
}

TEST(ShapesTest, HundredsOfLabelsShareTheImage) {
  constexpr Shape kShape = {{84, 84, 72, 1}};
  const auto bricks = [&](int64_t shift) {
    return Generate<Label>(kShape, [&](const Point& at) {
      const auto brick = [&](int axis) { return std::max<int64_t>(at[axis] - shift, 0) / 12; };
      return 65'535 - 200 * (brick(0) + 7 * brick(1) + 49 * brick(2));
    });
  };
  const Volume<Label> truth = bricks(0);
  const Volume<float> image = Paint(truth, [](Label, const Point& at) {
    return 5 * (at[0] / 12 % 2 + 2 * (at[1] / 12 % 2) + 4 * (at[2] / 12 % 2)) + NormalAt(at);
  });
  const ShapeResult result = Refine(image, bricks(1));
  const std::set<Label> found(result.labels.voxels.begin(), result.labels.voxels.end());
  EXPECT_EQ(found, std::set<Label>(truth.voxels.begin(), truth.voxels.end()));
  int64_t wrong = 0;
  for (int64_t i = 0; i < kShape.Count(); ++i) wrong += result.labels.voxels[i] != truth.voxels[i];
  EXPECT_LT(wrong, kShape.Count() / 100) << "a fifth were wrong at the start";
  EXPECT_TRUE(result.converged);
}

TEST(ShapesTest, ConvergeKeepPinnedSeedsAndInventNoLabel) {
  for (uint64_t key = 0; key < 40; ++key) {
    const RandomFrame frame(key);
    const ShapeOptions options{
        .k = RandomUnit(key, 0), .alpha = key % 4 * 1.0, .inertia = key % 3 * 1.0};
    const ShapeResult result = Refine(frame.image, frame.labels, options, frame.pinned);
    EXPECT_TRUE(result.converged) << key;
    std::set<Label> given(frame.labels.voxels.begin(), frame.labels.voxels.end());
    for (const Seed seed : frame.pinned) {
      given.insert(seed.label);
      ASSERT_EQ(result.labels.voxels[seed.index], seed.label) << key;
    }
    for (const Label label : result.labels.voxels) ASSERT_TRUE(given.contains(label)) << key;
  }
}

TEST(ShapesTest, RepeatWithOneThreadAndWithTheReportedRadius) {
  for (uint64_t key = 0; key < 20; ++key) {
    const RandomFrame frame(key);
    const ShapeResult first = Refine(frame.image, frame.labels);
    tbb::task_arena(1).execute([&] {
      const ShapeResult again = Refine(frame.image, frame.labels, {.radius_mm = first.radius_mm});
      EXPECT_TRUE(Same(again.labels, first.labels)) << key;
      EXPECT_EQ(again.iterations, first.iterations) << key;
    });
  }
}

TEST(ShapesTest, TheUnitOfLengthDoesNotMatter) {
  Volume<Label> start = Ball(kPlane, kMiddle, 17);
  Volume<float> image = Noisy(Ball(kPlane, kMiddle, 20), 1.5);
  const ShapeResult in_millimetres = Refine(image, start, {.radius_mm = 7});
  image.geometry.to_patient = start.geometry.to_patient = Affine::Scaling({1e-3, 1e-3, 1});
  const ShapeResult in_micrometres = Refine(image, start, {.radius_mm = 7e-3});
  EXPECT_TRUE(Same(in_micrometres.labels, in_millimetres.labels));
  EXPECT_DOUBLE_EQ(in_micrometres.radius_mm, 7e-3);
}

TEST(ShapesTest, TheRadiusIsSmallAmongOtherTissueAndLargeAtABlurredEdge) {
  const Volume<Label> truth = Ball(kPlane, kMiddle, 25);
  const Volume<float> crowded = Paint(truth, [](Label label, const Point& at) {
    return 9 * (label == 1 || Norm(ToVec3(at) - kMiddle) > 30) + NormalAt(at);
  });
  const Volume<float> blurred = Paint(truth, [](Label, const Point& at) {
    return 2 * std::tanh((25 - Norm(ToVec3(at) - kMiddle)) / 3) + NormalAt(at);
  });
  EXPECT_EQ(Refine(crowded, truth).radius_mm, 4);
  EXPECT_EQ(Refine(blurred, truth).radius_mm, 9);
}

TEST(ShapesTest, SayWhenTheIterationsRanOut) {
  const ShapeResult result = Refine(Noisy(Ball(kPlane, kMiddle, 30), 5), Ball(kPlane, kMiddle, 10),
                                    {.inertia = 0, .max_iterations = 3});
  EXPECT_FALSE(result.converged);
  EXPECT_EQ(result.iterations, 3);
}

TEST(ShapesTest, TakeImagesWithNoBorderOrNoContrast) {
  for (const Shape& shape : {Shape{}, Shape{{9, 1, 1, 1}}, Shape{{1, 1, 9, 1}}, kPlane}) {
    const Volume<Label> nothing = Volume<Label>::Zeros(shape);
    EXPECT_TRUE(Same(Refine(Noisy(nothing, 1), nothing).labels, nothing));
    const auto half = Generate<Label>(
        shape, [&](const Point& at) { return shape.Index(at) < shape.Count() / 2; });
    EXPECT_TRUE(Same(Refine(Volume<float>::Zeros(shape), half).labels, half));
  }
}

TEST(ShapesTest, CanBeCancelledWhileTheyMove) {
  const Volume<Label> start = Ball(kPlane, kMiddle, 10);
  const Volume<float> image = Noisy(Ball(kPlane, kMiddle, 30), 5);
  const Progress cancelling([](double fraction) {
    if (fraction > 0.3 && fraction < 1) throw Cancelled();
  });
  EXPECT_THROW(MakeCpuEngine()->Refine(image.View(), start.View(), {}, {}, cancelling), Cancelled);
}

TEST(ShapesTest, RefuseWhatTheyCannotDo) {
  const Volume<Label> labels = Ball(kPlane, kMiddle, 10);
  const Volume<float> image = Noisy(labels, 1);
  const auto refuses = [&](const ShapeOptions& options, const char* cause) {
    EXPECT_THAT([&] { Refine(image, labels, options); }, ThrowsMessage<Refusal>(HasSubstr(cause)));
  };
  refuses({.k = 1.5}, "k must be from 0 to 1");
  refuses({.alpha = std::numeric_limits<double>::quiet_NaN()}, "alpha");
  refuses({.radius_mm = -1}, "radius");
  refuses({.inertia = -1}, "inertia");
  refuses({.max_iterations = 0}, "iterations");
  EXPECT_THAT([&] { Refine(image, Volume<Label>::Zeros({{96, 95, 1, 1}})); },
              ThrowsMessage<Refusal>(HasSubstr("96x95")));
  const auto series = Volume<Label>::Zeros({{4, 4, 4, 2}});
  EXPECT_THAT([&] { Refine(Noisy(series, 1), series); },
              ThrowsMessage<Refusal>(HasSubstr("one time point")));
}

}  // namespace
}  // namespace tomoseg
