#include <algorithm>
#include <cmath>
#include <random>

#include "tests/engine/dicom/fixture.h"

namespace tomoseg {
namespace {

using testing::AllOf;
using testing::HasSubstr;

/// A field that linear interpolation reproduces, so that a voxel's value tells where it came from.
double RampHu(Vec3 at_mm) { return Dot(at_mm, {5, 9, 13}); }

/// Where the pixels of a slice at `z_mm` lie when the gantry is tilted.
Affine TiltedPlane(double z_mm, double tilt_rad) {
  return {{Vec3{0.5, 0, 0}, Vec3{0, std::cos(tilt_rad), -std::sin(tilt_rad)} * 0.75, Vec3{}},
          {-10, 20, z_mm}};
}

class DicomGeometry : public DicomTest {
 protected:
  /// Slices of the ramp. Their first three rows are padding.
  void AddRamp(const std::vector<double>& heights_mm, double tilt_rad, double thickness_mm) {
    for (const double z_mm : heights_mm) {
      const Affine plane = TiltedPlane(z_mm, tilt_rad);
      Image image =
          With(Slice(z_mm, files_.size()),
               {{"ImageOrientationPatient", R"(1\0\0\)" + Decimals(plane.steps[1] * (1 / 0.75))},
                {"SliceThickness", fmt::to_string(thickness_mm)},
                {"RescaleIntercept", "-2000"},
                {"PixelPaddingValue", "0"}});
      for (int64_t i = 0; i < kPixels; ++i) {
        const Point at = {i % kColumns, i / kColumns};
        image.pixels[i] = at[1] < 3 ? 0 : std::lround(RampHu(plane(ToVec3(at))) + 2000);
      }
      Add(image);
    }
  }

  /// Expects right angles, and each voxel to be air or the ramp at its place to within `error_hu`.
  static void ExpectRamp(DicomVolume& volume, double error_hu) {
    const VolumeInfo& info = volume.info();
    const Affine& to_patient = info.geometry.to_patient;
    for (int axis = 0; axis < 3; ++axis) {
      EXPECT_NEAR(Dot(to_patient.steps[axis], to_patient.steps[(axis + 1) % 3]), 0, 1e-12);
    }
    const std::vector<float> values = ValuesOf(volume);
    int64_t tissue = 0;
    int64_t exact = 0;
    for (int64_t i = 0; i < info.shape.Count(); ++i) {
      if (values[i] == -1024) continue;
      const double off_hu = std::abs(values[i] - RampHu(to_patient(ToVec3(info.shape.At(i)))));
      ASSERT_LE(off_hu, error_hu) << "voxel " << i;
      ++tissue;
      exact += off_hu <= 1;  // Two roundings.
    }
    EXPECT_NEAR(tissue, kColumns * (kRows - 3) * info.shape[2], 0.02 * tissue);
    EXPECT_GT(exact, 0.85 * tissue);
  }
};

TEST_F(DicomGeometry, OrderAndRoundingNoiseDoNotMatter) {
  constexpr int kSlices = 40;
  const Vec3 along_row = Vec3{2, -1, 2} * (1.0 / 3);
  const Vec3 along_column = Vec3{2, 2, -1} * (1.0 / 3);
  const Affine truth{{along_row * 0.5, along_column * 0.75, Cross(along_row, along_column) * 0.625},
                     {-100, 30, 700}};
  for (uint64_t seed = 0; seed < 5; ++seed) {
    files_.clear();
    for (int key = 0; key < kSlices; ++key) {
      Vec3 position_mm = truth(ToVec3({0, 0, key}));
      for (int axis = 0; axis < 3; ++axis) {
        position_mm[axis] += 0.05 * (RandomUnit(seed, 3 * key + axis) - 0.5);
      }
      Add(With(Slice(0, key),
               {{"ImagePositionPatient", Decimals(position_mm)},
                {"ImageOrientationPatient", R"(0.6667\-0.3333\0.6667\0.6667\0.6667\-0.3333)"}}));
    }
    std::ranges::shuffle(files_, std::mt19937_64(seed));
    const auto volume = Open();
    EXPECT_FALSE(volume->is_resampled());
    for (const Vec3 corner : {Vec3{}, ToVec3({kColumns, kRows, kSlices - 1})}) {
      EXPECT_LT(Norm(volume->info().geometry.to_patient(corner) - truth(corner)), 0.1);
    }
    EXPECT_EQ(ValuesOf(*volume), SliceValues(kSlices));
  }
}

TEST_F(DicomGeometry, PositionsRoundedToOneDecimalAreStillEven) {
  for (int key = 0; key < 30; ++key) Add(Slice(std::round(6.25 * key + 0.4) / 10, key));
  EXPECT_EQ(Values(), SliceValues(30));
}

TEST_F(DicomGeometry, TiltOfEitherSignIsResampledWithoutPadding) {
  for (const double tilt_rad : {0.3, -0.4}) {
    files_.clear();
    AddRamp({0, 2, 4, 6, 8, 10}, tilt_rad, 2);
    const auto volume = Open();
    EXPECT_THAT(volume->notes(), HasNote(tilt_rad > 0 ? "17.2 degrees" : "22.9 degrees"));
    EXPECT_EQ(volume->info().shape[2], 6);
    ExpectRamp(*volume, 8);  // At an edge, the nearest pixel stands in.
  }
}

TEST_F(DicomGeometry, AThickerPartIsResampledAndLabelsReturnToEachSlice) {
  constexpr double kTiltRad = 0.3;
  AddRamp({0, 1, 2, 3}, kTiltRad, 1);
  AddRamp({4.7, 7.2, 9.7, 12.2}, kTiltRad, 2.5);
  const auto volume = Open();
  EXPECT_THAT(volume->notes(), HasNote("resampled evenly"));
  ExpectRamp(*volume, 20);

  const Vec3 centre_mm{0, 30, 3};
  constexpr double kRadiusMm = 6;
  auto ball = Volume<Label>::Zeros(volume->info().shape, volume->info().geometry);
  for (int64_t i = 0; i < ball.shape.Count(); ++i) {
    const Vec3 at_mm = ball.geometry.to_patient(ToVec3(ball.shape.At(i)));
    ball.voxels[i] = Norm(at_mm - centre_mm) < kRadiusMm ? 300 : 7;
  }
  const std::vector<double> heights_mm = {0, 1, 2, 3, 4.7, 7.2, 9.7, 12.2};
  const Volume<Label> labels = OntoSourceSlices(ball.View(), volume->source_slices());
  ASSERT_EQ(labels.shape, (Shape{{kColumns, kRows, 8, 1}}));
  for (int64_t i = 0; i < labels.shape.Count(); ++i) {
    const Point at = labels.shape.At(i);
    const double radius_mm = Norm(TiltedPlane(heights_mm[at[2]], kTiltRad)(ToVec3(at)) - centre_mm);
    if (std::abs(radius_mm - kRadiusMm) < 0.65) continue;  // Half a voxel.
    ASSERT_EQ(labels.voxels[i], radius_mm < kRadiusMm ? 300 : 7) << "pixel " << i;
  }
}

TEST_F(DicomGeometry, MissingSlicesAreFilledOnlyOnRequest) {
  const std::vector<std::vector<double>> series = {
      {0, 4, 6, 8, 10}, {0, 2, 4, 6, 10}, {0, 2, 4, 8, 12, 16, 18}, {0, 2, 10}};
  for (const std::vector<double>& heights_mm : series) {
    files_.clear();
    AddRamp(heights_mm, 0, 3);
    EXPECT_THAT(Verdict(), AllOf(HasSubstr("gap of"), HasSubstr("--fill-gaps")));
    const auto volume = Open({.fill_gaps = true});
    EXPECT_THAT(volume->notes(), HasNote("interpolated"));
    EXPECT_EQ(volume->info().shape[2], heights_mm.back() / 2 + 1);
    ExpectRamp(*volume, 1);
  }
}

TEST_F(DicomGeometry, AGridPastTheLimitIsRefused) {
  AddRamp({0, 2, 4, 900'000}, 0, 2);
  limits_.expanded_bytes = 1 << 20;
  EXPECT_THAT(Verdict({.fill_gaps = true}), HasSubstr("over 524288 voxels"));
}

TEST_F(DicomGeometry, ASliceThatCannotBePlacedIsRefused) {
  AddSlices(4);
  for (const auto& [tag, value] :
       std::map<std::string, std::string>{{"ImagePositionPatient", ""},
                                          {"ImageOrientationPatient", R"(1\0\0\0.5\1\0)"},
                                          {"PixelSpacing", R"(0.8\0.5)"}}) {
    Add(With(Slice(8, 4), {{tag, value}}));
    EXPECT_THAT(Verdict(), HasSubstr("orientation")) << tag;
    files_.pop_back();
  }
}

TEST_F(DicomGeometry, AcquisitionsJoinIfTheyFollowEachOtherButNotIfTheyAlternate) {
  for (const bool alternate : {false, true}) {
    files_.clear();
    for (int key = 0; key < 6; ++key) {
      Add(With(Slice(2 * key, key),
               {{"AcquisitionNumber", std::to_string(alternate ? key % 2 : key / 3)}}));
    }
    EXPECT_THAT(Verdict(), HasSubstr(alternate ? "2 acquisitions (0, 1)" : "accepted"));
  }
}

TEST_F(DicomGeometry, MrAcquisitionsMayInterleaveButOnlyEvenly) {
  for (const double offset_mm : {0.0, 0.3}) {
    files_.clear();
    for (int key = 0; key < 6; ++key) {
      Add(With(Slice(2 * key + key % 2 * offset_mm, key),
               {{"Modality", "MR"}, {"AcquisitionNumber", std::to_string(key % 2)}}));
    }
    EXPECT_THAT(Verdict(), HasSubstr(offset_mm > 0 ? "2 acquisitions" : "accepted"));
  }
}

TEST_F(DicomGeometry, EvenSlicesThatLeaveTissueOutGetANote) {
  AddSlices(3, {{"SliceThickness", "1"}});
  EXPECT_THAT(Open()->notes(), HasNote("2 mm apart but only 1 mm thick"));
}

class DicomTime : public DicomTest {
 protected:
  /// Three slices at four time points, with `tag` counting from `first` by `step`.
  void AddPhases(const std::string& tag, int first, int step, bool own_acquisitions = false) {
    files_.clear();
    for (int key = 0; key < 12; ++key) {
      const int time = key / 3;
      Add(With(Slice(2 * (key % 3), key),
               {{tag, std::to_string(first + step * time)},
                {"AcquisitionNumber", std::to_string(own_acquisitions ? time : key % 3)}}));
    }
    std::ranges::shuffle(files_, std::mt19937_64(step));
  }

  void ExpectPhases(double time_step_s) {
    const auto volume = Open();
    EXPECT_EQ(volume->info().shape, (Shape{{kColumns, kRows, 3, 4}}));
    EXPECT_NEAR(volume->info().geometry.time_step_s, time_step_s, 1e-9);
    EXPECT_EQ(ValuesOf(*volume), SliceValues(12));
  }
};

TEST_F(DicomTime, CineIsOrderedByTriggerTime) {
  AddPhases("TriggerTime", 20, 40);
  ExpectPhases(0.04);
}

TEST_F(DicomTime, DeclaredPhasesMayHaveTheirOwnAcquisitionNumbers) {
  for (const char* tag : {"NominalPercentageOfRespiratoryPhase", "NominalPercentageOfCardiacPhase",
                          "TemporalPositionIdentifier"}) {
    AddPhases(tag, 1, 25, true);
    ExpectPhases(0);
  }
}

TEST_F(DicomTime, AcquisitionTimeOrdersOneAcquisitionButDoesNotJoinSeveral) {
  AddPhases("AcquisitionTime", 101500, 3);
  ExpectPhases(3);
  AddPhases("AcquisitionTime", 101500, 3, true);
  EXPECT_THAT(Verdict(), HasSubstr("4 acquisitions (0, 1, 2, 3): choose one with --acquisition"));
  EXPECT_EQ(Values({.acquisition = 0}), SliceValues(3));
}

TEST_F(DicomTime, EnhancedFramesOfOneSliceMakeAFilm) {
  Image image = With(Slice(0, 0), {{"NumberOfFrames", "3"}, {"SliceThickness", "8"}});
  image.pixels.clear();
  for (int frame = 0; frame < 3; ++frame) {
    const int time = 2 - frame;
    const std::string groups = fmt::format("PerFrameFunctionalGroupsSequence[{}].", frame);
    image.tags[groups + "FrameContentSequence[0].TemporalPositionIndex"] = std::to_string(time);
    image.tags[groups + "CardiacSynchronizationSequence[0].NominalCardiacTriggerDelayTime"] =
        std::to_string(50 * time);
    std::ranges::copy(Slice(0, time).pixels, std::back_inserter(image.pixels));
  }
  Add(image);
  const auto volume = Open();
  EXPECT_EQ(volume->info().shape, (Shape{{kColumns, kRows, 1, 3}}));
  EXPECT_EQ(volume->info().geometry.SpacingMm(2), 8);
  EXPECT_EQ(volume->info().geometry.time_step_s, 0.05);
  EXPECT_EQ(ValuesOf(*volume), SliceValues(3));
}

TEST_F(DicomTime, EachTimePointOfATiltedSeriesIsResampledAlone) {
  for (int key = 0; key < 6; ++key) {
    Image image =
        With(Slice(0, key), {{"ImagePositionPatient", Decimals(Vec3{0, 1, 2} * (key % 3))},
                             {"TriggerTime", std::to_string(key / 3)}});
    std::ranges::fill(image.pixels, 1024 + key / 3);
    Add(image);
  }
  const Shape shape = Open()->info().shape;
  ASSERT_EQ(shape, (Shape{{kColumns, kRows + 3, 3, 2}}));
  const std::vector<float> values = Values();
  for (int64_t z = 0; z < 3; ++z) {
    for (int64_t time = 0; time < 2; ++time) EXPECT_EQ(values[shape.Index({5, 9, z, time})], time);
  }
}

TEST_F(DicomTime, AMissingFrameIsRefused) {
  AddPhases("TriggerTime", 0, 40);
  files_.pop_back();
  EXPECT_THAT(Verdict(), HasSubstr("lack a time point"));
}

TEST_F(DicomTime, EchoesAreNotTimePoints) {
  AddPhases("EchoNumbers", 1, 1);
  EXPECT_NE(Verdict(), "accepted");
}

}  // namespace
}  // namespace tomoseg
