// What is done with seeds once they are interpreted: comparing, checking, selecting and cropping.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "engine/seeds/crop.h"
#include "engine/seeds/difference.h"
#include "engine/seeds/missing_labels.h"
#include "engine/seeds/selection.h"
#include "tests/support/refusal.h"
#include "tests/support/scans.h"
#include "tests/support/seedings.h"

namespace tomoseg {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr Shape kShape{{12, 10, 20, 1}};

/// Labels 1 to 3 as bars along z, side by side along x.
int Bars(const Point& at) { return at[1] >= 2 && at[1] < 8 ? at[0] / 3 : 0; }

TEST(CompareSeedsTest, AgreesWithComparingEveryVoxel) {
  for (uint64_t key = 0; key < 20; ++key) {
    const Shape shape{{9, 8, 7, 1 + static_cast<int64_t>(key % 2)}};
    const auto before = [&](const Point& at) { return static_cast<int>(4 * NoiseAt(at, key)) - 1; };
    const auto after = [&](const Point& at) {
      return NoiseAt(at, key + 100) < 0.02 ? static_cast<int>(4 * NoiseAt(at, 99)) - 1 : before(at);
    };
    SeedDifference expected{.begin = shape.size};
    for (int64_t i = 0; i < shape.Count(); ++i) {
      const Point at = shape.At(i);
      if (before(at) == after(at)) continue;
      ++(before(at) < 0 ? expected.added : after(at) < 0 ? expected.erased : expected.changed);
      for (int axis = 0; axis < kMaxAxes; ++axis) {
        expected.begin[axis] = std::min(expected.begin[axis], at[axis]);
        expected.end[axis] = std::max(expected.end[axis], at[axis] + 1);
      }
    }
    std::vector<Seed> reversed = SeedsWhere(shape, after);
    std::ranges::reverse(reversed);
    const SeedDifference found = CompareSeeds(shape, SeedsWhere(shape, before), reversed);
    const auto fields = [](const SeedDifference& d) {
      return std::tie(d.added, d.changed, d.erased, d.begin, d.end);
    };
    EXPECT_EQ(fields(found), fields(expected)) << key;
    EXPECT_TRUE(CompareSeeds(shape, SeedsWhere(shape, after), reversed).empty());
  }
}

TEST(CompareSeedsTest, NamesTheSlicesThatWereAddedErasedOrEdited) {
  const Seeding before = SliceSeeding(kShape, {{0, 0, 4}, {2, 0, 2}, {2, 0, 6}, {2, 0, 9}}, Bars);
  const Seeding after = SliceSeeding(
      kShape, {{0, 0, 4}, {2, 0, 2}, {2, 0, 6}, {2, 0, 15}},
      [](const Point& at) { return at == Point{0, 0, 6, 0} || at[2] == 15 ? 7 : Bars(at); });
  EXPECT_THAT(CompareSeeds(kShape, before, after).slices,
              ElementsAre(Slice{2, 0, 6}, Slice{2, 0, 9}, Slice{2, 0, 15}));
}

std::vector<std::string> Warnings(const Shape& shape, const std::vector<Slice>& slices,
                                  const auto& label_at) {
  return DescribeMissingLabels(shape,
                               FindMissingLabels(shape, SliceSeeding(shape, slices, label_at)));
}

TEST(MissingLabelsTest, FindsALabelLeftOutBetweenTwoSlicesThatHaveIt) {
  const std::vector<Slice> slices = {{2, 0, 1}, {2, 0, 5}, {2, 0, 9}, {2, 0, 13}};
  const auto without = [](const std::vector<int>& labels, const std::vector<int64_t>& planes) {
    return [=](const Point& at) {
      return std::ranges::count(labels, Bars(at)) * std::ranges::count(planes, at[2]) > 0
                 ? 0
                 : Bars(at);
    };
  };
  EXPECT_THAT(Warnings(kShape, slices, without({2}, {5})),
              ElementsAre("label 2 is missing from slice z:5, though z:1 and z:9 have it"));
  EXPECT_THAT(
      Warnings(kShape, slices, without({1, 3}, {9})),
      ElementsAre("labels 1 and 3 are missing from slice z:9, though z:5 and z:13 have them"));
  // An object that ends, two objects of one label, and a slice that was declared background.
  EXPECT_THAT(Warnings(kShape, slices, without({2}, {1, 13})), IsEmpty());
  EXPECT_THAT(Warnings(kShape, slices, without({2}, {5, 9})), IsEmpty());
  EXPECT_THAT(Warnings(kShape, slices, without({1, 2, 3}, {5})), IsEmpty());
}

TEST(MissingLabelsTest, IsNotFooledByASliceThatCrossesTheGap) {
  const auto label_at = [](const Point& at) {
    return at[2] == 5 && Bars(at) == 2 && at[0] != 7 ? 0 : Bars(at);
  };
  EXPECT_THAT(Warnings(kShape, {{0, 0, 7}, {2, 0, 1}, {2, 0, 5}, {2, 0, 9}}, label_at),
              ElementsAre(HasSubstr("label 2 is missing from slice z:5")));
}

TEST(MissingLabelsTest, ComparesOnlyWithinAnAxisAndATimePoint) {
  const Shape shape{{12, 10, 20, 3}};
  const auto label_at = [](const Point& at) {
    return Bars(at) == 2 && at[kTimeAxis] == 1 && at[2] == 5 ? 0 : Bars(at);
  };
  EXPECT_THAT(Warnings(shape, {{1, 1, 4}, {2, 0, 1}, {2, 1, 5}, {2, 1, 9}}, label_at), IsEmpty());
  EXPECT_THAT(Warnings(shape, {{2, 1, 1}, {2, 1, 5}, {2, 1, 9}}, label_at),
              ElementsAre(HasSubstr("slice z:5@1, though z:1@1 and z:9@1")));
  EXPECT_THAT(Warnings(shape, {{3, 0, 0}, {3, 1, 1}, {3, 2, 2}},
                       [](const Point& at) { return at[3] == 1 ? Bars(at) % 3 : Bars(at); }),
              ElementsAre(HasSubstr("label 3 is missing from slice t:1, though t:0 and t:2")));
}

TEST(SelectLabelsTest, WhatIsLeftOutBecomesBackgroundAndStaysSeeded) {
  const std::vector<Slice> slices = {{2, 0, 1}, {2, 0, 5}};
  const Seeding all = SliceSeeding(kShape, slices, Bars);
  const auto only_2 = [](const Point& at) { return Bars(at) == 2 ? 2 : 0; };
  for (const LabelSelection& selection :
       {LabelSelection{.only = {2}}, {.ignore = {3, 1}}, {{1, 2}, {1}}}) {
    const Seeding selected = SelectLabels(all, selection);
    EXPECT_THAT(selected.seeds,
                testing::UnorderedElementsAreArray(SliceSeeding(kShape, slices, only_2).seeds));
    EXPECT_TRUE(
        std::ranges::is_sorted(selected.seeds, {}, [](Seed s) -> Label { return s.label; }));
    EXPECT_EQ(selected.slices, slices);
    auto labels = Generate<Label>(kShape, Bars);
    SelectLabels(labels, selection);
    EXPECT_TRUE(std::ranges::equal(labels.voxels, Generate<Label>(kShape, only_2).voxels));
  }
}

TEST(SelectLabelsTest, RefusesWhatCannotBeMeant) {
  const Seeding all = SliceSeeding(kShape, {{2, 0, 1}}, Bars);
  EXPECT_THAT([&] { SelectLabels(all, {.only = {1, 4}}); }, IsRefused("--only names label 4"));
  EXPECT_THAT([&] { SelectLabels(all, {.ignore = {0}}); }, IsRefused("the background"));
  EXPECT_THAT([&] { SelectLabels(all, {.ignore = {1, 2, 3}}); }, IsRefused("leaves no label"));
}

constexpr Region kBox{{2, 1, 4, 0}, {11, 9, 12, 1}};

TEST(CropTest, VoxelsKeepTheirPlaceAndComeBackToIt) {
  const Shape shape{{12, 10, 20, 2}};
  const Geometry geometry{{{Vec3{0, 2, 0}, Vec3{-1, 0, 0}, Vec3{0, 0, 3}}, {5, 6, 7}}};
  const auto image =
      Generate<Label>(shape, [&](const Point& at) { return 1 + shape.Index(at); }, geometry);
  const Crop crop(image.View(), kBox);
  const CroppedImage cut = crop.Cut(image.View());
  ASSERT_EQ(cut.info.shape, (Shape{{9, 8, 8, 2}}));
  for (int64_t i = 0; i < cut.info.shape.Count(); ++i) {
    const Point source = shape.At(static_cast<int64_t>(cut.View().Value(i)) - 1);
    const Point at = cut.info.shape.At(i);
    ASSERT_EQ(cut.info.geometry.to_patient(ToVec3(at)), geometry.to_patient(ToVec3(source)));
    ASSERT_EQ(at[kTimeAxis], source[kTimeAxis]);
  }
  const Volume<Label> pasted = crop.Paste(crop.Cut(image));
  const Volume<float> map = crop.Paste(Volume<float>::Zeros(cut.info.shape), 1);
  EXPECT_EQ(pasted.geometry.to_patient, geometry.to_patient);
  for (int64_t i = 0; i < shape.Count(); ++i) {
    const bool inside = kBox.bounds().Contains(ToVec3(shape.At(i)));
    ASSERT_EQ(pasted.voxels[i], inside ? image.voxels[i] : 0);
    ASSERT_EQ(map.voxels[i], inside ? 0 : 1);
  }
}

TEST(CropTest, SeedsAreThoseThatWouldBeDrawnOnTheCroppedImage) {
  const Crop crop({kShape}, kBox);
  const Seeding cut =
      crop.Cut(SliceSeeding(kShape, {{0, 0, 4}, {2, 0, 3}, {2, 0, 6}, {2, 0, 12}}, Bars));
  const Seeding expected = SliceSeeding(crop.info().shape, {{0, 0, 2}, {2, 0, 2}},
                                        [](const Point& at) { return Bars(kBox.Absolute(at)); });
  EXPECT_EQ(cut.slices, expected.slices);
  EXPECT_EQ(cut.seeds, expected.seeds);
  EXPECT_EQ(crop.Paste(cut.slices[1]), (Slice{2, 0, 6}));
}

TEST(CropTest, RefusesABoxThatIsOfNoUse) {
  const Seeding seeding = SliceSeeding(kShape, {{2, 0, 1}}, Bars);
  EXPECT_THAT([&] { Crop({kShape}, {{0, 0, 0, 0}, {12, 11, 20, 1}}); },
              IsRefused("outside the image"));
  EXPECT_THAT([&] { Crop({kShape}, {{3, 0, 0, 0}, {3, 10, 20, 1}}); }, IsRefused("is empty"));
  EXPECT_THAT([&] { Crop({kShape}, kBox).Cut(seeding); }, IsRefused("no label is drawn"));
  EXPECT_THAT([&] { Crop({kShape}, {{3, 3, 0, 0}, {5, 5, 9, 1}}).Cut(seeding); },
              IsRefused("one label"));
}

}  // namespace
}  // namespace tomoseg
