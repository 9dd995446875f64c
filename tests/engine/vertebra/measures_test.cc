#include <gmock/gmock.h>

#include <numbers>

#include "engine/vertebra/tidy.h"
#include "tests/engine/vertebra/column.h"

namespace tomoseg {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::IsEmpty;

TEST(Measures, MatchACylindersGeometryAndLeaveTheCortexOutOfTheMarrow) {
  const Spine spine = Column::Of(3).Analyse();

  ASSERT_EQ(spine.vertebrae.size(), 3);
  const Vertebra& middle = spine.vertebrae[1];
  EXPECT_LT(Norm(middle.centroid_mm - Vec3{0, 0, 42.5}), 0.01);
  EXPECT_NEAR(middle.volume_mm3, std::numbers::pi * 20 * 20 * 24, 400);
  EXPECT_EQ(middle.marrow_hu, Column::kMarrowHu);
  EXPECT_FALSE(middle.cut_by_scan);
  EXPECT_THAT(middle.doubts, IsEmpty());
}

TEST(Measures, BoxTiltsWithTheSpineAndHoldsEveryVoxel) {
  Column column = Column::Of(3);
  const Affine tilt = TiltedAxes({0.3, -0.4, 1});
  column.ct.geometry.to_patient = tilt * column.ct.geometry.to_patient;
  column.labels.geometry = column.ct.geometry;

  const Spine spine = column.Analyse();

  const Vertebra& middle = spine.vertebrae[1];
  EXPECT_LT(Norm(Cross(middle.box_mm.steps[2], {0.3, -0.4, 1})), 1e-6);
  EXPECT_NEAR(Norm(middle.box_mm.steps[2]), Column::kHeightMm + 6, 1.1);
  const Affine to_cube = middle.box_mm.Inverse() * spine.labels.geometry.to_patient;
  const Bounds cube = {{0, 0, 0}, {1, 1, 1}};
  ForEachPoint(Region::Of(spine.labels.shape), [&](const Point& at) {
    ASSERT_TRUE(spine.labels[at] != middle.label || cube.Contains(to_cube(ToVec3(at))));
  });
}

TEST(Measures, BothTheGridsEdgeAndPaddingCutAVertebra) {
  Column column(80);
  for (const double bottom_mm : {46.5, 18.5, -9.5}) column.AddBody(bottom_mm);
  column.Paint(0, -2048, [](Vec3 p) { return p.z > 60; });

  const Spine spine = column.Analyse();

  EXPECT_TRUE(spine.vertebrae[0].cut_by_scan);
  EXPECT_FALSE(spine.vertebrae[1].cut_by_scan);
  EXPECT_TRUE(spine.vertebrae[2].cut_by_scan);
  for (const Vertebra& vertebra : spine.vertebrae) EXPECT_THAT(vertebra.doubts, IsEmpty());
}

TEST(Measures, CementIsNotReportedAsMarrow) {
  Column column = Column::Of(3);
  column.Paint(2, 2000, [](Vec3 p) { return Norm(p - Vec3{0, 0, 42}) < 8; });

  const Vertebra cemented = column.Analyse().vertebrae[1];

  EXPECT_EQ(cemented.marrow_hu, std::nullopt);
  EXPECT_THAT(cemented.doubts, ElementsAre(Doubt::kImplant));
}

TEST(Measures, FlagMergedSplitAndMissingVertebrae) {
  const auto doubts_of_third = [](Label label, double from_mm, double to_mm) {
    Column column = Column::Of(7);
    ForEachPoint(Region::Of(column.ct.shape), [&](const Point& at) {
      if (at[2] > from_mm && at[2] < to_mm && column.labels[at] != 0) column.labels[at] = label;
    });
    return column.Analyse().vertebrae[2].doubts;
  };
  EXPECT_THAT(doubts_of_third(3, 84, 112), Contains(Doubt::kMerged));
  EXPECT_THAT(doubts_of_third(9, 112, 126.5), Contains(Doubt::kSplit));
  EXPECT_THAT(doubts_of_third(0, 84, 112), ElementsAre(Doubt::kGap));
}

TEST(Tidy, FillsCavitiesAndSettlesLoosePiecesButLeavesTheCanalOpen) {
  Column column = Column::Of(3);
  const auto ball = [](Vec3 centre, double radius) {
    return [=](Vec3 p) { return Norm(p - centre) < radius; };
  };
  column.Paint(0, 0, [](Vec3 p) { return std::hypot(p.x, p.y - 12) < 4; });
  column.Paint(0, 0, ball({0, -5, 42}, 6));
  column.Paint(1, 0, ball({18, 0, 14}, 5));
  column.Paint(2, 0, ball({30, 30, 42}, 2));
  column.Paint(2, 0, ball({-28, 28, 42}, 5));

  vertebra::Tidy(column.labels, {});

  const auto label_at = [&](Vec3 p) {
    return column.labels[Nearest(column.labels.geometry.to_patient.Inverse()(p))];
  };
  EXPECT_EQ(label_at({0, 12, 42}), 0) << "the canal";
  EXPECT_EQ(label_at({0, -5, 42}), 2) << "the cavity";
  EXPECT_EQ(label_at({18, 0, 14}), 3) << "the piece that leans on another vertebra";
  EXPECT_EQ(label_at({30, 30, 42}), 0) << "the speck";
  EXPECT_EQ(label_at({-28, 28, 42}), 2) << "the fragment";
}

}  // namespace
}  // namespace tomoseg
