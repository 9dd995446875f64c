#include <gmock/gmock.h>

#include <vector>

#include "base/error.h"
#include "tests/engine/vertebra/column.h"

namespace tomoseg {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;

/// Read from the voxels, to check that they agree with the list.
std::vector<int> Labels(const Column& column, const char* top = "", const char* bottom = "") {
  const Spine spine = column.Analyse({ParseLevel(top), ParseLevel(bottom)});
  std::vector<int> labels;
  const std::map<Label, Region> regions = LabelRegions(spine.labels);
  for (const Vertebra& vertebra : spine.vertebrae) {
    const Bounds bounds_mm =
        regions.at(vertebra.label).bounds().Mapped(column.ct.geometry.to_patient);
    EXPECT_TRUE(bounds_mm.Contains(vertebra.centroid_mm));
    labels.push_back(vertebra.label);
  }
  return labels;
}

/// Three whole bodies under one of which the scan shows `shown_mm`.
Column CutAtTheTop(int shown_mm) {
  Column column(87 + shown_mm);
  for (const double bottom_mm : {86.5, 58.5, 30.5, 2.5}) column.AddBody(bottom_mm);
  return column;
}

/// A ring over eight small bodies, of which the first may have a peg.
Column Neck(bool with_dens) {
  Column column(190);
  column.Paint(50, 500, [](Vec3 p) {
    const double radius = std::hypot(p.x, p.y - 5);
    return radius > 13 && radius < 22 && p.z > 137 && p.z < 149;
  });
  for (int i = 7; i >= 0; --i) column.AddBody(17 * i + 1.5, 14, 15);
  if (with_dens) {
    column.Paint(1, 500,
                 [](Vec3 p) { return std::hypot(p.x, p.y + 2) < 5 && p.z > 130 && p.z < 150; });
  }
  return column;
}

TEST(Levels, NamesAndNumbersCorrespond) {
  EXPECT_EQ(ParseLevel("C1"), 1);
  EXPECT_EQ(ParseLevel("t1"), 8);
  EXPECT_EQ(ParseLevel("T12"), 19);
  EXPECT_EQ(ParseLevel("L6"), 25);
  for (const char* name : {"", "C8", "T13", "L0", "S1", "L5 ", "24"})
    EXPECT_FALSE(ParseLevel(name));
  EXPECT_EQ(LevelName(20), "L1");
  EXPECT_EQ(LevelName(101), "vertebra 101");
}

TEST(Levels, ImpossibleOptionsAreRefused) {
  EXPECT_THROW(CheckOptions({20, 19}), Refusal);
  EXPECT_THROW(CheckOptions({.bottom_level = 26}), Refusal);
  EXPECT_NO_THROW(CheckOptions({20, 20}));
}

TEST(Levels, AreUnnamedWithoutAnAnchor) {
  EXPECT_THAT(Labels(Column::Of(3)), ElementsAre(101, 102, 103));
  EXPECT_THAT(Column::Of(3).Analyse().notes, Contains(HasSubstr("unknown level")));
}

TEST(Levels, AreCountedFromEitherEnd) {
  const Column column = Column::Of(3);
  EXPECT_THAT(Labels(column, "T12"), ElementsAre(19, 20, 21));
  EXPECT_THAT(Labels(column, "", "L5"), ElementsAre(22, 23, 24));
  EXPECT_THAT(Labels(column, "L3", "L5"), ElementsAre(22, 23, 24));
}

TEST(Levels, AnchorsThatDoNotFitNameNothing) {
  const Column column = Column::Of(3);
  EXPECT_THAT(Labels(column, "L2", "L5"), ElementsAre(101, 102, 103));
  EXPECT_THAT(Labels(column, "L5"), ElementsAre(101, 102, 103));
  EXPECT_THAT(Labels(column, "", "C2"), ElementsAre(101, 102, 103));
  EXPECT_THAT(column.Analyse({21, 24}).notes, Contains(HasSubstr("does not fit L2 to L5")));
}

TEST(Levels, ACountStopsAtAGap) {
  Column column = Column::Of(7);
  column.Paint(0, 0, [](Vec3 p) { return p.z > 84 && p.z < 112; });
  EXPECT_THAT(Labels(column, "T1"), ElementsAre(8, 9, 101, 102, 103, 104));
  EXPECT_THAT(Labels(column, "", "T7"), ElementsAre(101, 102, 103, 104, 13, 14));
  // The total fits, and yet a vertebra is missing.
  EXPECT_THAT(Labels(column, "T1", "T6"), ElementsAre(101, 102, 103, 104, 105, 106));
}

TEST(Levels, AnAnchorSkipsASliverAndWillNotGuessAtOneCutThrough) {
  EXPECT_THAT(Labels(CutAtTheTop(5), "L1"), ElementsAre(19, 20, 21, 22));
  EXPECT_THAT(Labels(CutAtTheTop(22), "L1"), ElementsAre(101, 102, 103, 104));
  EXPECT_THAT(Labels(CutAtTheTop(22), "L1", "L4"), ElementsAre(20, 21, 22, 23));
  EXPECT_THAT(Labels(CutAtTheTop(13), "L1"), ElementsAre(101, 102, 103, 104));
  EXPECT_THAT(Labels(CutAtTheTop(13), "L1", "L3"), ElementsAre(19, 20, 21, 22));
}

TEST(Levels, AnAnchorIsNotUsedWhereTheEndOfTheChainMayHaveBeenMissed) {
  Column column = Column::Of(5);
  column.Paint(0, 0, [](Vec3 p) { return p.z > 84; });
  EXPECT_THAT(Labels(column, "T1"), ElementsAre(101, 102, 103));
  EXPECT_THAT(Labels(column, "", "T5"), ElementsAre(10, 11, 12));
}

TEST(Levels, TheDensNamesTheNeckOnly) {
  EXPECT_THAT(Labels(Neck(true)), ElementsAre(1, 2, 3, 4, 5, 6, 7, 101, 102));
  EXPECT_THAT(Labels(Neck(true), "C1"), ElementsAre(1, 2, 3, 4, 5, 6, 7, 8, 9));
  EXPECT_THAT(Labels(Neck(true), "", "T2"), ElementsAre(1, 2, 3, 4, 5, 6, 7, 8, 9));
}

TEST(Levels, ARingWithoutADensOrADensAgainstTheUserNamesNothing) {
  const auto unnamed = testing::Each(testing::Ge(kFirstUnnamed));
  EXPECT_THAT(Labels(Neck(false)), unnamed);
  EXPECT_THAT(Labels(Neck(true), "C2"), unnamed);
  EXPECT_THAT(Labels(Neck(true), "", "T3"), unnamed);
}

}  // namespace
}  // namespace tomoseg
