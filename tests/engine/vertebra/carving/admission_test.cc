#include <gmock/gmock.h>

#include <vector>

#include "engine/vertebra/carving/carving.h"
#include "tests/engine/vertebra/carving/phantom.h"
#include "tests/support/refusal.h"

namespace tomoseg::carving {
namespace {

/// Spans -0.5 to 99.5 mm along each axis.
const VolumeInfo kScan = {.shape = {{100, 100, 100, 1}}};

auto Checking(const std::vector<VertebraBox>& boxes, const VolumeInfo& ct = kScan) {
  return [=] { CheckVertebraBoxes(ct, boxes); };
}

std::vector<VertebraBox> Cubes(int count, double edge_mm) {
  std::vector<VertebraBox> boxes(count);
  for (int i = 0; i < count; ++i) boxes[i] = UprightBox({}, {edge_mm, edge_mm, edge_mm}, i + 1);
  return boxes;
}

TEST(CarvingAdmission, RefusesDegenerateBoxes) {
  EXPECT_THAT(Checking({UprightBox({}, {50, 0, 50}, 7)}), IsRefused("label 7 has an edge of 0 mm"));
  EXPECT_THAT(Checking({UprightBox({NAN, 0, 0}, {50, 50, 50})}), IsRefused("not a finite"));
  EXPECT_THAT(Checking({UprightBox({}, {50, HUGE_VAL, 50})}), IsRefused("not a finite"));
  const Affine flat{{Vec3{50, 0, 0}, Vec3{0, 50, 0}, Vec3{30, 30, 1}}};
  EXPECT_THAT(Checking({{flat, 1}}), IsRefused("flattened"));
}

TEST(CarvingAdmission, RefusesWhatIsTooLarge) {
  EXPECT_NO_THROW(Checking(Cubes(1, 250))());
  EXPECT_THAT(Checking(Cubes(1, 251)), IsRefused("over the limit of 250 mm"));
  EXPECT_THAT(Checking(Cubes(3, 250)), IsRefused("46.9 litres"));
  EXPECT_THAT(Checking(Cubes(65, 10)), IsRefused("65 boxes"));
}

TEST(CarvingAdmission, RefusesLabelsThatCannotBeToldApart) {
  const VertebraBox box = UprightBox({}, {50, 50, 50}, 3);
  EXPECT_THAT(Checking({box, box}), IsRefused("two boxes have the label 3"));
  EXPECT_THAT(Checking({UprightBox({}, {50, 50, 50}, 0)}), IsRefused("labels start at 1"));
}

TEST(CarvingAdmission, RefusesABoxOnlyIfItMissesTheScan) {
  EXPECT_NO_THROW(Checking({UprightBox({99, 0, 0}, {50, 50, 50})})());
  EXPECT_NO_THROW(Checking({UprightBox({-50, -50, -50}, {200, 200, 200})})());
  EXPECT_THAT(Checking({UprightBox({100, 0, 0}, {50, 50, 50})}), IsRefused("wholly outside"));
  // A slab across the scan's corner, which is 140.7 mm along the diagonal. Their bounds overlap.
  const auto slab_from = [](double mm) {
    return VertebraBox{Turn(2, 45) * UprightBox({mm, -50, 0}, {10, 100, 50}).unit_cube_to_patient,
                       1};
  };
  EXPECT_NO_THROW(Checking({slab_from(140)})());
  EXPECT_THAT(Checking({slab_from(141)}), IsRefused("wholly outside"));
}

TEST(CarvingAdmission, RefusesAScanThatIsNotOneVolumeInSpace) {
  EXPECT_THAT(Checking(Cubes(1, 50), {.shape = {{100, 100, 100, 4}}}), IsRefused("one time point"));
  const VolumeInfo flat = {kScan.shape, {.to_patient = Affine::Scaling({1, 1, 0})}};
  EXPECT_THAT(Checking(Cubes(1, 50), flat), IsRefused("no volume"));
}

}  // namespace
}  // namespace tomoseg::carving
