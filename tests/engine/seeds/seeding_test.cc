#include "engine/seeds/seeding.h"

#include <set>

#include "tests/support/data.h"
#include "tests/support/refusal.h"
#include "tests/support/scans.h"
#include "tests/support/volumes.h"

namespace tomoseg {
namespace {

using testing::ElementsAre;
using testing::ElementsAreArray;

constexpr Shape kShape{{60, 60, 60, 1}};

/// Two balls, with labels 1 and 2.
Label Truth(const Point& at) {
  return Norm(ToVec3(at) - Vec3{20, 30, 30}) < 14  ? 1
         : Norm(ToVec3(at) - Vec3{46, 30, 30}) < 9 ? 2
                                                   : 0;
}

const Volume<float>& Image() {
  static const auto kImage =
      Generate<float>(kShape, [](const Point& at) { return 50.0F * Truth(at) + 20 * NoiseAt(at); });
  return kImage;
}

Seeding Interpret(const VolumeView& image, const auto& label_at, const SeedOptions& options = {}) {
  PlacedMarks placed{Marks(image.shape)};
  for (int64_t i = 0; i < image.shape.Count(); ++i) {
    if (const Label label = label_at(image.shape.At(i))) placed.marks.Add(i, label);
  }
  return InterpretMarks(image, placed, options);
}

auto TruthIn(const std::set<Slice>& slices) {
  return [slices](const Point& at) -> Label {
    const auto holds = [&](const Slice& slice) { return at[slice.axis] == slice.index; };
    return std::ranges::any_of(slices, holds) ? Truth(at) : 0;
  };
}

/// Three-voxel strokes in one slice: through the first ball, and through the background.
Label Strokes(const Point& at) {
  if (at[2] != 30) return 0;
  if (std::abs(at[0] - 20) <= 1 && std::abs(at[1] - 30) <= 8) return 1;
  return std::abs(at[1] - 4) <= 1 && at[0] > 3 && at[0] < 56 ? 3 : 0;
}

TEST(SeedingTest, FindsSlicesAlongAnyAxes) {
  for (uint64_t key = 0; key < 40; ++key) {
    std::set<Slice> slices;
    for (uint64_t i = 0; i <= key % 5; ++i) {
      const int axis = key < 20 ? key % 3 : RandomBits(key, i) % 3;
      slices.insert(
          {axis, 0, (axis == 0 ? 10 : 20) + static_cast<int>(RandomBits(key, 9 + i) % 20)});
    }
    const Seeding seeding = Interpret(Image().View(), TruthIn(slices));
    ASSERT_THAT(seeding.slices, ElementsAreArray(slices)) << key;

    // Every voxel of those slices is a seed with its true label, once.
    std::set<int64_t> distinct;
    for (const Seed seed : seeding.seeds) {
      ASSERT_EQ(seed.label, Truth(kShape.At(seed.index)));
      distinct.insert(seed.index);
    }
    int64_t outside = 1;
    for (int axis = 0; axis < 3; ++axis)
      outside *= 60 - std::ranges::count(slices, axis, &Slice::axis);
    EXPECT_EQ(seeding.seeds.size(), kShape.Count() - outside);
    EXPECT_EQ(distinct.size(), seeding.seeds.size());
  }
}

TEST(SeedingTest, ManySmallSectionsAreNotOneSliceOfAnotherAxis) {
  const auto vessel = [](const Point& at) { return at[0] / 3 == 9 && at[1] / 3 == 9; };
  const auto image = Generate<float>(kShape, vessel);
  const Seeding seeding =
      Interpret(image.View(), [&](const Point& at) { return vessel(at) && at[2] % 2 == 0; });
  EXPECT_EQ(std::ranges::count(seeding.slices, 2, &Slice::axis), 30);
  EXPECT_EQ(seeding.slices.size(), 30);
}

TEST(SeedingTest, StrokesAndBrushBlobsAreScribbles) {
  const Seeding strokes = Interpret(Image().View(), Strokes);
  EXPECT_EQ(strokes.kind, SeedKind::kScribbles);
  EXPECT_EQ(strokes.seeds.size(), 3 * 17 + 3 * 52);
  const Seeding blobs = Interpret(Image().View(), [](const Point& at) {
    return Norm(ToVec3(at) - Vec3{20, 30, 30}) < 5 ? 1
           : Norm(ToVec3(at) - Vec3{9, 9, 9}) < 6  ? 2
                                                   : 0;
  });
  EXPECT_EQ(blobs.kind, SeedKind::kScribbles);
}

TEST(SeedingTest, AmbiguityIsRefusedAndTheOptionSettlesIt) {
  const auto flat = Generate<float>(kShape, [](const Point& at) { return NoiseAt(at); });
  const auto one_slice = TruthIn({{2, 0, 30}});
  EXPECT_THAT([&] { Interpret(flat.View(), one_slice); }, IsRefused("--seeds-as"));
  EXPECT_THAT(Interpret(flat.View(), one_slice, {SeedKind::kSlices}).slices,
              ElementsAre(Slice{2, 0, 30}));
  EXPECT_TRUE(Interpret(flat.View(), one_slice, {SeedKind::kScribbles}).slices.empty());
}

TEST(SeedingTest, AStrokeNeverTurnsItsSliceIntoBackground) {
  const auto stroke = [](const Point& at) { return at[2] == 30 && at[0] == 20 && at[1] / 20 == 1; };
  EXPECT_THAT([&] { Interpret(Image().View(), stroke); }, IsRefused("second label"));
  const auto slices = TruthIn({{2, 0, 24}, {2, 0, 36}});
  EXPECT_THAT(
      [&] { Interpret(Image().View(), [&](const Point& at) { return stroke(at) + slices(at); }); },
      IsRefused("slice z:30 looks scribbled on"));
}

TEST(SeedingTest, NorDoesAStrayClick) {
  const auto slices = TruthIn({{2, 0, 24}, {2, 0, 36}});
  const auto clicked = [&](const Point& at) { return slices(at) + (at == Point{5, 5, 30, 0}); };
  EXPECT_THAT([&] { Interpret(Image().View(), clicked); }, IsRefused("z:30 has only 1 labelled"));
}

TEST(SeedingTest, DeclaredSlicesAreBackground) {
  const auto slice = TruthIn({{2, 0, 30}});
  const Seeding seeding = Interpret(Image().View(), slice, {.background_slices = {{2, 0, 59}}});
  EXPECT_EQ(seeding.seeds.size(), 2 * 60 * 60);
  EXPECT_THAT([&] { Interpret(Image().View(), slice, {.background_slices = {{2, 0, 60}}}); },
              IsRefused("z:60 lies outside"));
}

TEST(SeedingTest, TooFewLabelsAreRefused) {
  EXPECT_THAT([] { Interpret(Image().View(), [](const Point&) { return 0; }); },
              IsRefused("empty"));
  EXPECT_THAT([] { Interpret(Image().View(), [](const Point& at) { return at[2] == 5; }); },
              IsRefused("one label and no background"));
}

TEST(SeedingTest, RealLabelledSlicesAreRecognised) {
  TOMOSEG_SKIP_WITHOUT_SHARED_DATA();
  for (const auto& entry : std::filesystem::directory_iterator(SharedData("seeded"))) {
    const auto image = ReadVolume<float>(entry.path() / "image.nii.gz");
    const auto seeds = ReadVolume<Label>(entry.path() / "seeds.nii.gz");
    std::set<Slice> labelled;
    for (int64_t i = 0; i < seeds.shape.Count(); ++i) {
      if (seeds.voxels[i] != 0) labelled.insert({2, 0, i / seeds.shape.Stride(2)});
    }
    EXPECT_THAT(Interpret(image.View(), [&](const Point& at) { return seeds[at]; }).slices,
                ElementsAreArray(labelled))
        << entry.path();
  }
}

}  // namespace
}  // namespace tomoseg
