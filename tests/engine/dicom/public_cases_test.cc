// The public cases, against what pydicom read from them.

#include <algorithm>
#include <fstream>
#include <nlohmann/json.hpp>
#include <numeric>

#include "tests/engine/dicom/fixture.h"

namespace tomoseg {
namespace {

using testing::AllOf;
using testing::HasSubstr;

Vec3 VectorAt(const nlohmann::json& numbers, int first) {
  return {numbers[first], numbers[first + 1], numbers[first + 2]};
}

std::string Digest(std::span<const float> values) {
  return Sha256().Add(std::as_bytes(values)).Finish();
}

class PublicCase : public DicomTest {
 protected:
  void SetUp() override { TOMOSEG_SKIP_WITHOUT_SHARED_DATA(); }

  void Load(const std::string& name) {
    case_ = SharedData("dicom") / name;
    files_.clear();
    const std::filesystem::path in = std::filesystem::exists(case_ / "in") ? case_ / "in" : case_;
    for (const auto& entry : std::filesystem::recursive_directory_iterator(in)) {
      if (entry.is_regular_file()) files_.push_back({entry.path().filename(), entry.path()});
    }
  }

  /// Expects each source slice to be where pydicom found that frame of that file. Returns pydicom's
  /// record of each.
  std::vector<nlohmann::json> ExpectPlaces(const SourceSlices& source) const {
    const auto frames = nlohmann::json::parse(std::ifstream(case_ / "expected.json"))["frames"];
    std::vector<nlohmann::json> records;
    for (const SourceSlice& slice : source.slices) {
      for (const nlohmann::json& frame : frames) {
        if (frame["file"].get<std::string>() != files_[slice.origin.file].name ||
            frame["frame"].get<int>() != slice.frame + 1) {
          continue;
        }
        const auto& spacing_mm = frame["pixel_spacing"];
        EXPECT_LT(Norm(slice.position_mm - VectorAt(frame["ipp"], 0)), 1e-5);
        EXPECT_LT(Norm(source.column_step_mm - VectorAt(frame["iop"], 0) * spacing_mm[1]), 1e-5);
        EXPECT_LT(Norm(source.row_step_mm - VectorAt(frame["iop"], 3) * spacing_mm[0]), 1e-5);
        records.push_back(frame);
      }
    }
    EXPECT_EQ(records.size(), source.slices.size());
    return records;
  }

  void ExpectFrames(int64_t slices, const DicomOptions& options = {}) const {
    SCOPED_TRACE(case_.filename());
    const auto volume = Open(options);
    const VolumeInfo& info = volume->info();
    ASSERT_EQ(info.shape[2], slices);
    EXPECT_EQ(info.type, VoxelType::kInt16);
    const std::vector<nlohmann::json> frames = ExpectPlaces(volume->source_slices());
    std::vector<float> values = ValuesOf(*volume);
    for (int64_t z = 0; z < std::ssize(frames); ++z) {
      const nlohmann::json& frame = frames[z];
      EXPECT_LT(Norm(info.geometry.to_patient(ToVec3({0, 0, z})) - VectorAt(frame["ipp"], 0)),
                1e-3);
      const auto plane = std::span(values).subspan(z * info.shape.Stride(2), info.shape.Stride(2));
      if (const int64_t padded = frame["padding_pixels"]; padded == 0) {
        EXPECT_EQ(Digest(plane), frame["hu_sha256_f32le"].get<std::string>());
      } else {  // pydicom's figures keep the padding that we turn into air.
        const double padding_hu =
            frame["padding_value"].get<double>() + frame["intercept"].get<double>();
        EXPECT_EQ(std::accumulate(plane.begin(), plane.end(), padded * (padding_hu + 1024)),
                  frame["hu_sum"].get<double>());
      }
    }
  }

  /// Expects the same value at each place in the patient.
  void ExpectSameVolume(const std::string& name, const std::string& reference_name) {
    Load(reference_name);
    const VolumeInfo reference = Open()->info();
    const std::vector<float> expected = Values();
    Load(name);
    const VolumeInfo info = Open()->info();
    const std::vector<float> values = Values();
    ASSERT_EQ(info.shape, reference.shape) << name;
    const Affine to_reference = reference.geometry.to_patient.Inverse() * info.geometry.to_patient;
    for (int64_t i = 0; i < info.shape.Count(); ++i) {
      const Vec3 at = to_reference(ToVec3(info.shape.At(i)));
      const Point voxel = {std::lround(at.x), std::lround(at.y), std::lround(at.z)};
      ASSERT_TRUE(reference.shape.Contains(voxel) && Norm(at - ToVec3(voxel)) < 1e-3) << name;
      ASSERT_EQ(values[i], expected[reference.shape.Index(voxel)]) << name;
    }
  }

  std::filesystem::path case_;
};

TEST_F(PublicCase, EvenSeriesMatchFrameForFrame) {
  for (const auto& [name, slices] : std::map<std::string, int>{{"spine_j2k", 20},
                                                               {"d_base", 8},
                                                               {"d_nonsquare_pixels", 8},
                                                               {"enhanced_ct", 2},
                                                               {"dcmqi_23x38x3", 3},
                                                               {"dcmqi_24x38x3", 3},
                                                               {"dcmqi_ct3", 3}}) {
    Load(name);
    ExpectFrames(slices);
  }
}

TEST_F(PublicCase, VariantsEqualTheirOriginal) {
  for (const char* name :
       {"d_resent_instance", "d_localizer_in_series", "d_rescale_per_slice",
        "d_shuffled_negative_spacing", "d_flipped_rows", "d_mixed_syntaxes", "d_latin1_name"}) {
    ExpectSameVolume(name, "d_base");
    ExpectFrames(8);
  }
  ExpectSameVolume("dcmqi_multiframe", "dcmqi_23x38x3");
}

TEST_F(PublicCase, ChestCtIsAcceptedWithANote) {
  Load("chest_ct");
  const auto volume = Open();
  EXPECT_EQ(volume->info().shape, (Shape{{512, 512, 275, 1}}));
  EXPECT_THAT(volume->notes(), testing::ElementsAre(HasSubstr("FrameOfReferenceUID")));
  Sha256 digest;
  ForEachSlab(*volume, [&](int64_t, const VolumeView& slab) { digest.Add(slab.bytes()); });
  // Of the int16 Hounsfield units that pydicom reads, from foot to head.
  EXPECT_EQ(digest.Finish(), "c3563f361c00c2cacbf4d6f0044da89d609394bdcacf47dcbaccf8b12a1fb048");
}

TEST_F(PublicCase, TiltedSeriesReturnToTheirSlices) {
  // The planes of the uneven series lie between its slices, which blurs them.
  for (const auto& [name, slices, error_hu] :
       {std::tuple("ge_tilt_uneven", 28, 25.0), {"philips_tilt_neg", 6, 0.5}}) {
    Load(name);
    const auto volume = Open();
    EXPECT_THAT(volume->notes(), HasNote("18.5 degrees"));
    const std::vector<float> values = ValuesOf(*volume);
    EXPECT_GE(std::ranges::min(values), -1024);

    // Hounsfield units that go there and back as labels keep each slice's mean.
    auto labels = Volume<Label>::Zeros(volume->info().shape, volume->info().geometry);
    std::ranges::transform(values, labels.voxels.begin(), [](float hu) { return hu + 1024; });
    const Volume<Label> back = OntoSourceSlices(labels.View(), volume->source_slices());
    ASSERT_EQ(back.shape, (Shape{{512, 512, slices, 1}}));
    const Label* plane = back.voxels.data();
    for (const nlohmann::json& frame : ExpectPlaces(volume->source_slices())) {
      const double pixels = back.shape.Stride(2);
      const double padding_sum =
          frame["padding_pixels"].get<double>() * (frame["hu_min"].get<double>() + 1024);
      const double mean_hu =
          std::accumulate(plane, plane + back.shape.Stride(2), 0.0) / pixels - 1024;
      EXPECT_NEAR(mean_hu, (frame["hu_sum"].get<double>() - padding_sum) / pixels, error_hu);
      plane += back.shape.Stride(2);
    }
  }
}

TEST_F(PublicCase, WhatIsNoVolumeIsRefused) {
  for (const auto& [name, cause] :
       std::map<std::string, std::string>{{"philips_localizer", "localizer"},
                                          {"ct_two_scouts", "localizer (2)"},
                                          {"vr_un", "single slice"},
                                          {"charsets", "neither CT nor MR"},
                                          {"seg_nonbyte_aligned", "SEG (1)"}}) {
    Load(name);
    EXPECT_THAT(Verdict(), AllOf(HasSubstr("volume"), HasSubstr(cause))) << name;
  }
}

TEST_F(PublicCase, GapsAreNamedAndFilledOnRequest) {
  Load("ct_gap");
  EXPECT_THAT(Verdict(), HasSubstr("gap of 202.5 mm"));
  EXPECT_EQ(Open({.fill_gaps = true})->info().shape[2], 165);
  Load("d_missing_slice");
  EXPECT_THAT(Verdict(), HasSubstr("gap of 4 mm"));
  EXPECT_EQ(Open({.fill_gaps = true})->info().shape[2], 8);
}

TEST_F(PublicCase, OneOfTwoAcquisitionsIsChosen) {
  Load("d_two_acquisitions");
  EXPECT_THAT(Verdict(), HasSubstr("2 acquisitions (1, 2)"));
  EXPECT_THAT(Upload().series(),
              testing::ElementsAre(testing::Field(&SeriesSummary::acquisition, 1),
                                   testing::Field(&SeriesSummary::acquisition, 2)));
  ExpectFrames(8, {.acquisition = 2});
  EXPECT_NE(Values({.acquisition = 1}), Values({.acquisition = 2}));
}

}  // namespace
}  // namespace tomoseg
