#include "engine/methods/auto.h"

#include <gtest/gtest.h>
#include <tbb/global_control.h>

#include <algorithm>
#include <cmath>

#include "engine/core/random.h"
#include "engine/cpu/engine.h"
#include "gpu/devices.h"
#include "gpu/engine.h"
#include "tests/support/team.h"

namespace tomoseg::fusion {
namespace {

constexpr Label kBall = 3;
constexpr Label kTube = 300;

/// A ball and a leaning tube in noise, and a second ball that looks the same but is not wanted.
struct Scene {
  Volume<float> image = Volume<float>::Zeros({{56, 48, 64, 1}});
  Volume<Label> truth = Volume<Label>::Zeros(image.shape);

  Scene() {
    ForEachPoint(Region::Of(image.shape), [&](const Point& at) {
      const Vec3 p = ToVec3(at);
      const bool tube = std::hypot(p.x - 46, p.y - 10 - 0.4 * p.z) < 5;
      truth[at] = Norm(p - Vec3{20, 18, 32}) < 14 ? kBall : tube ? kTube : 0;
      const bool decoy = Norm(p - Vec3{12, 41, 32}) < 6;
      image[at] = (truth[at] == kBall || decoy ? 100.0F
                   : tube                      ? -70.0F
                                               : 0.0F) +
                  140 * RandomUnit(1, image.shape.Index(at));
    });
  }

  Seeding InSlices(std::vector<Slice> slices) const {
    std::ranges::sort(slices);
    Seeding seeding{.slices = slices};
    ForEachPoint(Region::Of(image.shape), [&](const Point& at) {
      if (std::ranges::any_of(slices, [&](Slice slice) { return at[slice.axis] == slice.index; })) {
        seeding.seeds.push_back(Seed::At(image.shape.Index(at), truth[at]));
      }
    });
    std::ranges::stable_sort(seeding.seeds, {}, [](Seed seed) -> Label { return seed.label; });
    return seeding;
  }

  /// Every `gap`th slice.
  Seeding Along(int axis, int gap) const {
    std::vector<Slice> slices;
    for (int index = 2; index < image.shape[axis]; index += gap) slices.push_back({axis, 0, index});
    return InSlices(slices);
  }

  double Dice(const HostBuffer<Label>& labels, Label label) const {
    double both = 0;
    for (int64_t i = 0; i < labels.size(); ++i)
      both += labels[i] == label && truth.voxels[i] == label;
    return 2 * both / (std::ranges::count(labels, label) + std::ranges::count(truth.voxels, label));
  }
};

/// A result, whole in memory.
struct Painted final : AutoResult, Canvas {
  Volume<Label> labels;
  Volume<float> uncertainty;

  explicit Painted(const Shape& shape) : labels{shape}, uncertainty{shape} {}

  void Clear() override {
    labels = Volume<Label>::Zeros(labels.shape);
    uncertainty = Volume<float>::Zeros(labels.shape);
  }
  void Paint(int64_t first_voxel, std::span<const Label> some,
             std::span<const float> odds) override {
    std::ranges::copy(some, &labels.voxels[first_voxel]);
    std::ranges::copy(odds, &uncertainty.voxels[first_voxel]);
  }

  bool operator==(const Painted& other) const {
    return std::ranges::equal(labels.voxels, other.labels.voxels) &&
           std::ranges::equal(uncertainty.voxels, other.uncertainty.voxels) &&
           estimated_dice == other.estimated_dice && suggested_slices == other.suggested_slices;
  }
};

Painted Paint(Engine& engine, const VolumeView& image, const Seeding& seeding, Team&& team = {},
              const EarlierAuto* earlier = nullptr, int walks = 0) {
  Painted painted(image.shape);
  const AutoProblem problem{image, seeding, {.walks = walks, .uncertainty = true}, painted, team};
  static_cast<AutoResult&>(painted) = earlier != nullptr
                                          ? CorrectAuto(engine, problem, *earlier, {})
                                          : SegmentAuto(engine, problem, {});
  return painted;
}

class AutoTest : public testing::Test {
 protected:
  Painted Segment(const Seeding& seeding, Engine* on = nullptr) {
    Painted result = Paint(on ? *on : *cpu, scene.image.View(), seeding);
    for (const Seed seed : seeding.seeds) {
      EXPECT_TRUE(result.labels.voxels[seed.index] == seed.label &&
                  result.uncertainty.voxels[seed.index] == 0);
    }
    return result;
  }

  Painted Correct(const Seeding& before, const Painted& first, const Seeding& after) {
    const EarlierAuto earlier{
        before, {first.labels.voxels, first.uncertainty.voxels}, first.doubts};
    return Paint(*cpu, scene.image.View(), after, {}, &earlier);
  }

  /// The result of a plan whose blocks are larger than so small a scene would have. So few blocks
  /// would also get few walks.
  LabelledPlanes FuseCoarsely(Engine& engine) {
    const Seeding seeding = scene.Along(2, 15);
    Plan plan = MakePlan(scene.image.View(), seeding);
    EXPECT_EQ(plan.region.shape(), scene.image.shape);
    plan.block = {3, 2, 2};
    return engine.Learn(scene.image.View(), seeding, plan, {.walks = 50}, {})
        ->LabelPlanes(0, 64, {});
  }

  Seeding Scribbles() const {
    Seeding seeding{.kind = SeedKind::kScribbles};
    const auto stroke = [&](Vec3 from, Vec3 to, Label label) {
      for (int i = 0; i <= 20; ++i) {
        const Seed seed =
            Seed::At(scene.image.shape.Index(Nearest(from + (to - from) * (i / 20.0))), label);
        if (!std::ranges::count(seeding.seeds, seed)) seeding.seeds.push_back(seed);
      }
    };
    for (const double z : {8, 32, 56}) {
      stroke({2, 2, z}, {36, 1, z}, 1);
      stroke({2, 42, z}, {53, 45, z}, 1);
    }
    stroke({12, 14, 26}, {27, 22, 38}, kBall);
    stroke({46, 12, 5}, {46, 34, 60}, kTube);
    return seeding;
  }

  Scene scene;
  std::unique_ptr<Engine> cpu = MakeCpuEngine();
};

TEST_F(AutoTest, FindsTheGeometryFromSlicesAlongAnyAxis) {
  for (int axis = 0; axis < 3; ++axis) {
    const Painted result = Segment(scene.Along(axis, 9));
    for (const Label label : {kBall, kTube}) {
      const double dice = scene.Dice(result.labels.voxels, label);
      // Along x, only two slices graze the tube.
      EXPECT_GT(dice, axis == 0 && label == kTube ? 0.88 : 0.94) << axis;
      EXPECT_NEAR(result.estimated_dice.at(label), dice, 0.05) << axis;
    }
    EXPECT_EQ((result.labels[{12, 41, 33, 0}]), 0) << "the decoy";
    EXPECT_EQ(result.suggested_slices.at(0).axis, axis);
  }
}

TEST_F(AutoTest, OneSliceGivesTheBallButNoEstimate) {
  const Painted result = Segment(scene.InSlices({{2, 0, 32}}));
  EXPECT_GT(scene.Dice(result.labels.voxels, kBall), 0.88);
  EXPECT_TRUE(result.estimated_dice.empty());
  EXPECT_FALSE(result.suggested_slices.empty());
}

TEST_F(AutoTest, AClearObjectIsFollowedFarPastItsSlices) {
  const Painted result = Segment(scene.InSlices({{2, 0, 29}, {2, 0, 32}, {2, 0, 35}}));
  EXPECT_GT(scene.Dice(result.labels.voxels, kBall), 0.9);
  EXPECT_EQ((result.labels[{46, 31, 52, 0}]), kTube);
}

TEST_F(AutoTest, ASliceAcrossTheOthersHelps) {
  const Painted one = Segment(scene.InSlices({{2, 0, 32}}));
  const Painted crossed = Segment(scene.InSlices({{2, 0, 32}, {0, 0, 46}, {1, 0, 18}}));
  EXPECT_GT(scene.Dice(crossed.labels.voxels, kTube),
            std::max(0.85, scene.Dice(one.labels.voxels, kTube)));
  EXPECT_GT(scene.Dice(crossed.labels.voxels, kBall), 0.92);
}

TEST_F(AutoTest, ScribblesSuffice) {
  const Painted result = Segment(Scribbles());
  EXPECT_GT(scene.Dice(result.labels.voxels, kBall), 0.85);
  EXPECT_GT(scene.Dice(result.labels.voxels, kTube), 0.8);
}

TEST_F(AutoTest, BordersAreFinerThanTheBlocks) {
  EXPECT_GT(scene.Dice(FuseCoarsely(*cpu).labels, kBall), 0.95);
}

TEST_F(AutoTest, TheNumberOfThreadsChangesNothing) {
  const Painted several = Segment(scene.Along(2, 12));
  const tbb::global_control limit(tbb::global_control::max_allowed_parallelism, 1);
  EXPECT_TRUE(std::ranges::equal(Segment(scene.Along(2, 12)).uncertainty.voxels,
                                 several.uncertainty.voxels));
}

TEST_F(AutoTest, SlabsHaveNoSeamsWhereverTheyAreCut) {
  const Seeding seeding = scene.InSlices({{2, 0, 21}, {2, 0, 40}, {0, 0, 46}});
  Plan plan = MakePlan(scene.image.View(), seeding);
  plan.block = {2, 2, 3};
  const auto labeller = cpu->Learn(scene.image.View(), seeding, plan, {.uncertainty = true}, {});
  const int depth = plan.Size()[2];
  const int64_t area = plan.region.shape().Stride(2);
  const LabelledPlanes whole = labeller->LabelPlanes(0, depth, {});
  size_t doubts = 0;
  for (int begin = 0, end = 0; begin < depth; begin = end) {
    end = std::min<int>(depth, begin + 1 + RandomBits(5, begin) % 7);
    const LabelledPlanes slab = labeller->LabelPlanes(begin, end, {});
    EXPECT_TRUE(std::equal(slab.labels.begin(), slab.labels.end(), &whole.labels[begin * area]));
    EXPECT_TRUE(std::equal(slab.uncertainty.begin(), slab.uncertainty.end(),
                           &whole.uncertainty[begin * area]));
    doubts += slab.doubts.size();
  }
  EXPECT_EQ(doubts, whole.doubts.size());
}

TEST_F(AutoTest, ATeamGivesTheResultOfOneDevice) {
  // The second is followed past the edge of its first region.
  for (const Seeding& seeding :
       {scene.Along(1, 9), scene.InSlices({{2, 0, 29}, {2, 0, 32}, {2, 0, 35}}), Scribbles()}) {
    EXPECT_TRUE(Paint(*cpu, scene.image.View(), seeding, BackwardsTeam()) == Segment(seeding));
  }
}

TEST_F(AutoTest, ACorrectionRepairsItsSlabAndKeepsTheRest) {
  for (const int axis : {0, 2}) {
    const Seeding right = scene.Along(axis, 6);
    Seeding wrong = right;
    for (Seed& seed : wrong.seeds) {
      if (seed.label == kBall && scene.image.shape.At(seed.index)[axis] == 26) seed.label = 0;
    }
    std::ranges::stable_sort(wrong.seeds, {}, [](Seed seed) -> Label { return seed.label; });
    const Painted first = Segment(wrong);
    const Painted corrected = Correct(wrong, first, right);
    EXPECT_GT(scene.Dice(corrected.labels.voxels, kBall), 0.98);
    EXPECT_GT(scene.Dice(corrected.labels.voxels, kBall),
              scene.Dice(first.labels.voxels, kBall) + 0.02);
    EXPECT_LT(corrected.computed_share, 0.6);
    ForEachPoint(Region::Of(scene.image.shape), [&](const Point& at) {
      if (std::abs(at[axis] - 26) < 6) return;
      ASSERT_EQ(corrected.labels[at], first.labels[at]);
      ASSERT_EQ(corrected.uncertainty[at], first.uncertainty[at]);
    });
  }
}

TEST_F(AutoTest, ALabelThatIsErasedFromTheSeedsLeavesTheResult) {
  const Seeding before = scene.Along(2, 12);
  Seeding after = before;
  for (Seed& seed : after.seeds) seed.label = seed.label == kBall ? 0 : seed.label;
  std::ranges::stable_sort(after.seeds, {}, [](Seed seed) -> Label { return seed.label; });
  EXPECT_EQ(std::ranges::count(Correct(before, Segment(before), after).labels.voxels, kBall), 0);
}

TEST_F(AutoTest, AnySmallImageGetsOnlyTheSeedsLabels) {
  for (uint64_t key = 0; key < 40; ++key) {
    uint64_t draw = 0;
    const auto below = [&](int64_t limit) {
      return static_cast<int64_t>(RandomBits(key, draw++) % limit);
    };
    const Shape shape{{2 + below(12), 2 + below(12), 1 + below(4) * below(5), 1}};
    auto image =
        Volume<int16_t>::Zeros(shape, {Affine::Scaling({1, 0.3 + below(3), 1.0 + below(30)})});
    for (int16_t& voxel : image.voxels) voxel = static_cast<int16_t>(key % 5 == 0 ? 7 : below(900));
    Seeding seeding{.kind =
                        key % 2 == 0 && shape[2] > 1 ? SeedKind::kSlices : SeedKind::kScribbles};
    const int axis = static_cast<int>(below(3));
    for (int64_t index = 0; index < shape[axis] && seeding.kind == SeedKind::kSlices;
         index += 2 + below(9)) {
      seeding.slices.push_back({axis, 0, index});
    }
    for (int64_t i = 0; i < shape.Count(); ++i) {
      const Slice slice = Slice::Through(shape.At(i), axis);
      if (seeding.slices.empty() ? i < 2 || below(20) == 0
                                 : std::ranges::count(seeding.slices, slice) > 0) {
        seeding.seeds.push_back(Seed::At(i, seeding.seeds.size() % 3 == 0 ? 65535
                                            : seeding.slices.empty()      ? 1
                                                                          : 0));
      }
    }
    std::ranges::stable_sort(seeding.seeds, {}, [](Seed seed) -> Label { return seed.label; });
    const Painted result = Paint(*cpu, image.View(), seeding, {}, nullptr, 2);
    for (int64_t i = 0; i < shape.Count(); ++i) {
      ASSERT_TRUE(result.labels.voxels[i] <= 1 || result.labels.voxels[i] == 65535) << key;
      ASSERT_TRUE(result.uncertainty.voxels[i] >= 0 && result.uncertainty.voxels[i] <= 1) << key;
    }
  }
}

TEST_F(AutoTest, AGpuGivesTheCpuResultBitForBit) {
  if (GpuMemoryBytes().empty()) GTEST_SKIP() << "there is no GPU";
  const auto cuda = MakeCudaEngine(0);
  for (const Seeding& seeding :
       {scene.Along(1, 9), scene.InSlices({{2, 0, 32}, {0, 0, 46}}), Scribbles()}) {
    EXPECT_TRUE(Segment(seeding, cuda.get()) == Segment(seeding));
  }
  EXPECT_TRUE(std::ranges::equal(FuseCoarsely(*cuda).labels, FuseCoarsely(*cpu).labels));
}

}  // namespace
}  // namespace tomoseg::fusion
