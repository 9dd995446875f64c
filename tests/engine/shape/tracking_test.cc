#include "engine/shape/tracking.h"

#include <gtest/gtest.h>
#include <tbb/task_arena.h>

#include <functional>
#include <vector>

#include "base/error.h"
#include "tests/engine/shape/phantoms.h"

namespace tomoseg {
namespace {

constexpr Shape kPlane = {{120, 72, 1, 1}};

struct Sequence {
  Sequence(int count, const std::function<Volume<Label>(int)>& truth_at,
           const std::function<Volume<float>(const Volume<Label>&, int)>& image_at) {
    for (int step = 0; step < count; ++step) {
      truths.push_back(truth_at(step));
      images.push_back(image_at(truths.back(), step));
    }
  }

  ShapeResult Step(int step, const Volume<Label>& previous, const TrackOptions& options) const {
    return MakeCpuEngine()->Track({images[0].View(), truths[0].View()},
                                  {images[step - 1].View(), previous.View()}, images[step].View(),
                                  options, {});
  }

  TrackOptions Defaults(int axis) const { return DefaultTrackOptions(images[0].View(), axis); }

  /// One result for each frame after the first.
  std::vector<Volume<Label>> Track(int axis) const {
    std::vector<Volume<Label>> found;
    for (int step = 1; step < std::ssize(images); ++step) {
      found.push_back(Step(step, step == 1 ? truths[0] : found.back(), Defaults(axis)).labels);
    }
    return found;
  }

  double LastDice(int axis) const { return Dice(Track(axis).back(), truths.back(), 1); }

  std::vector<Volume<Label>> truths;
  std::vector<Volume<float>> images;
};

Volume<float> Clear(const Volume<Label>& truth, int step) { return Noisy(truth, 4, step); }

/// A disc that is cut out of a sliding texture, with no edge of its own.
Sequence SlidingTexture(int count, Vec3 velocity) {
  return {count, [=](int step) { return Ball(kPlane, Vec3{25, 30, 0} + velocity * step, 15); },
          [=](const Volume<Label>& truth, int step) {
            return Paint(truth, [&](Label, const Point& at) {
              return TextureAt(ToVec3(at) - velocity * step) + 0.1 * NormalAt(at, step);
            });
          }};
}

TEST(TrackingTest, FollowsABallThatMovesAndGrows) {
  const Sequence sequence(
      6,
      [](int step) {
        return Ball({{64, 48, 28, 1}}, Vec3{16, 20, 20} + Vec3{5, 1, 2} * step, 10 + step,
                    {1, 1, 2});
      },
      Clear);
  EXPECT_GT(sequence.LastDice(kTimeAxis), 0.98);
}

TEST(TrackingTest, FollowsALabelThatHasNoEdge) {
  EXPECT_GT(SlidingTexture(8, {2.3, 1.2, 0}).LastDice(kTimeAxis), 0.93);
}

TEST(TrackingTest, KeepsMotionOfLessThanHalfAVoxel) {
  EXPECT_GT(SlidingTexture(16, {0.3, 0, 0}).LastDice(kTimeAxis), 0.93);
}

TEST(TrackingTest, DoesNotDriftFarFromTheStart) {
  const Sequence sequence(
      100,
      [](int step) {
        return Ball(kPlane, {20 + 0.8 * step, 36 + 12 * std::sin(step / 9.0), 0}, 14);
      },
      [](const Volume<Label>& truth, int step) { return Noisy(truth, 2, step); });
  EXPECT_GT(sequence.LastDice(kTimeAxis), 0.95);
}

TEST(TrackingTest, KeepsADarkPartThatTheUserIncluded) {
  const auto centre = [](int step) { return Vec3{40.0 + step, 36, 0}; };
  const Sequence sequence(
      12, [&](int step) { return Ball(kPlane, centre(step), 20); },
      [&](const Volume<Label>& truth, int step) {
        return Paint(truth, [&](Label label, const Point& at) {
          const Vec3 offset = ToVec3(at) - centre(step);
          const bool bright = label == 1 && Norm(offset - Vec3{0, 16, 0}) > 9;
          return 10 * bright + 0.5 * TextureAt(offset) + 0.3 * NormalAt(at, step);
        });
      });
  EXPECT_GT(sequence.LastDice(kTimeAxis), 0.97) << "the bright part alone would score 0.92";
}

TEST(TrackingTest, ABallShrinksAndVanishesAlongItsSlices) {
  const Sequence sequence(
      24, [](int step) { return Ball(kPlane, {50, 36, -1.0 * step}, 18); }, Clear);
  const std::vector<Volume<Label>> found = sequence.Track(2);
  for (int step = 1; step < 24; ++step) {
    if (step <= 16) {
      EXPECT_GT(Dice(found[step - 1], sequence.truths[step], 1), 0.95) << step;
    } else if (step >= 18) {
      EXPECT_EQ(CountLabel(found[step - 1], 1), 0) << step;
    }
  }
}

TEST(TrackingTest, OneOfTwoRodsEndsAbruptlyAndDoesNotComeBack) {
  const auto rods = [](int step) {
    return Generate<Label>(kPlane, [&](const Point& at) {
      return Norm(ToVec3(at) - Vec3{30, 36, 0}) < 12 ||
             ((step < 3 || step > 5) && Norm(ToVec3(at) - Vec3{85, 36, 0}) < 20);
    });
  };
  const std::vector<Volume<Label>> found = Sequence(8, rods, Clear).Track(2);
  EXPECT_GT(Dice(found[1], rods(0), 1), 0.98);
  for (int step = 3; step < 8; ++step) EXPECT_GT(Dice(found[step - 1], rods(3), 1), 0.98) << step;
}

TEST(TrackingTest, SlicesAlongAnyAxisGiveTheSameLabels) {
  Sequence sequence = SlidingTexture(3, {1.5, 1, 0});
  const Volume<Label> expected = std::move(sequence.Track(2).back());
  for (const Shape& shape : {Shape{{1, 120, 72, 1}}, Shape{{120, 1, 72, 1}}}) {
    for (int step = 0; step < 3; ++step)
      sequence.images[step].shape = sequence.truths[step].shape = shape;
    const std::vector<Volume<Label>> found = sequence.Track(shape[0] == 1 ? 0 : 1);
    EXPECT_EQ(found.back().shape, shape);
    EXPECT_TRUE(Same(found.back(), expected));
  }
}

TEST(TrackingTest, AResumedRunGivesTheSameLabels) {
  const Sequence sequence = SlidingTexture(6, {1.5, 1, 0});
  const std::vector<Volume<Label>> unbroken = sequence.Track(kTimeAxis);
  TrackOptions options = sequence.Defaults(kTimeAxis);
  options.shapes.radius_mm = sequence.Step(1, sequence.truths[0], options).radius_mm;
  tbb::task_arena(1).execute([&] {
    for (int step = 5; step > 1; --step) {
      EXPECT_TRUE(
          Same(sequence.Step(step, unbroken[step - 2], options).labels, unbroken[step - 1]));
    }
  });
}

TEST(TrackingTest, InventsNoLabelOnAnyGrid) {
  for (uint64_t key = 0; key < 30; ++key) {
    const RandomFrame frame(key);
    const LabelledFrame start = {frame.image.View(), frame.labels.View()};
    const Volume<float> next = Noisy(frame.labels, 1e-3, key);
    const ShapeResult result = MakeCpuEngine()->Track(
        start, start, next.View(), DefaultTrackOptions(start.image, key % 2 + 2), {});
    ASSERT_EQ(result.labels.shape, next.shape);
    for (const Label label : result.labels.voxels) {
      ASSERT_TRUE(label == 0 || CountLabel(frame.labels, label) > 0) << key;
    }
  }
}

TEST(TrackingTest, RefusesAFrameOfAnotherShape) {
  Sequence sequence = SlidingTexture(2, {});
  sequence.images[1].shape = {{72, 120, 1, 1}};
  EXPECT_THROW(sequence.Track(kTimeAxis), Refusal);
}

}  // namespace
}  // namespace tomoseg
