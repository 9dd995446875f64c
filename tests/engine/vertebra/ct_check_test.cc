#include <gmock/gmock.h>

#include <string>

#include "base/error.h"
#include "engine/core/random.h"
#include "engine/vertebra/spine.h"

namespace tomoseg {
namespace {

using testing::HasSubstr;

template <typename T = float>
Volume<T> Noise(float lowest, float highest, const Shape& shape = {{20, 20, 20, 1}}) {
  auto image = Volume<T>::Zeros(shape);
  for (int64_t i = 0; i < shape.Count(); ++i) {
    image.voxels[i] = static_cast<T>(lowest + (highest - lowest) * RandomUnit(1, i));
  }
  return image;
}

template <typename T>
std::string Complaint(const Volume<T>& image) {
  try {
    CheckIsCt(image.View());
    return "";
  } catch (const Refusal& refusal) {
    return refusal.what();
  }
}

TEST(CheckIsCt, AcceptsATightCropWithoutAirAndAnEmptyScanner) {
  EXPECT_EQ(Complaint(Noise(-100, 600)), "");
  EXPECT_EQ(Complaint(Noise(-1020, -980)), "");
}

TEST(CheckIsCt, RefusesOtherValues) {
  EXPECT_THAT(Complaint(Noise(0, 900)), HasSubstr("Hounsfield"));
  EXPECT_THAT(Complaint(Noise(-3, 3)), HasSubstr("Hounsfield"));
  EXPECT_THAT(Complaint(Noise(-4096, 4096)), HasSubstr("Hounsfield"));
  EXPECT_THAT(Complaint(Noise<int8_t>(-100, 100)), HasSubstr("8 bits"));
}

TEST(CheckIsCt, RefusesOtherGrids) {
  EXPECT_THAT(Complaint(Noise(-100, 600, {{20, 20, 1, 1}})), HasSubstr("single slice"));
  EXPECT_THAT(Complaint(Noise(-100, 600, {{9, 9, 9, 3}})), HasSubstr("3 time points"));
  Volume<float> ct = Noise(-100, 600);
  ct.geometry.known = Geometry::Known::kSpacing;
  EXPECT_THAT(Complaint(ct), HasSubstr("how the patient lies"));
  ct.geometry.known = Geometry::Known::kNothing;
  EXPECT_THAT(Complaint(ct), HasSubstr("voxel size"));
  ct.geometry = {Affine::Scaling({1000, 1000, 1000})};
  EXPECT_THAT(Complaint(ct), HasSubstr("too long"));
}

}  // namespace
}  // namespace tomoseg
