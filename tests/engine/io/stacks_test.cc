// tests/end_to_end/test_tiff.py and test_slices.py hold these files against tifffile and Pillow.

#include "engine/core/random.h"
#include "engine/io/stacks/imagej.h"
#include "engine/io/stacks/slice_names.h"
#include "engine/io/stacks/tiff_writer.h"
#include "tests/support/data.h"
#include "tests/support/refusal.h"
#include "tests/support/volumes.h"

namespace tomoseg::stacks {
namespace {

using testing::ElementsAre;

template <typename T>
Volume<T> Noise(const Shape& shape, uint64_t key = 0) {
  auto volume = Volume<T>::Zeros(shape, {.to_patient = Affine::Scaling({0.0003, 0.0007, 0.002}),
                                         .known = Geometry::Known::kSpacing,
                                         .unit = Geometry::Unit::kMicrometre});
  for (int64_t i = 0; i < shape.Count(); ++i) volume.voxels[i] = RandomBits(key, i);
  return volume;
}

void Write(const std::filesystem::path& path, FileFormat format, const VolumeView& volume,
           const std::optional<Legend>& labels = {}) {
  VolumeWriter writer(path, format, volume, labels);
  writer.Write(volume.bytes());
  writer.Finish();
}

std::unique_ptr<VolumeSource> Open(const std::filesystem::path& path,
                                   const ReadOptions& options = {}) {
  return OpenVolume(std::vector{InputFile{"", path}}, options);
}

const Legend kLegend = {{1, {"b\u00f6ne <&> \"1\"\n", Rgb{255, 128, 0}, {{"slicer.Tags", "a|b"}}}},
                        {200, {"nowhere", std::nullopt}}};

class StackTest : public testing::TestWithParam<FileFormat> {
 protected:
  bool IsZip() const {
    return GetParam() == FileFormat::kTiffSlices || GetParam() == FileFormat::kPngSlices;
  }

  TemporaryFolder folder_;
  std::filesystem::path path_ = folder_ / "volume";
};

TEST_P(StackTest, VoxelsSpacingAndLegendSurvive) {
  for (uint64_t key = 0; key < 40; ++key) {
    Shape shape;
    for (int axis = 0; axis < (IsZip() ? 3 : 4); ++axis) {
      shape.size[axis] = 1 + RandomBits(key, axis) % 5;
    }
    SCOPED_TRACE(ToString(shape));
    const auto written = Noise<uint16_t>(shape, key);
    const auto labels = key % 2 == 0 ? std::optional(kLegend) : std::nullopt;
    Write(path_, GetParam(), written.View(), labels);
    const auto source = Open(path_);
    EXPECT_EQ(source->legend(), labels.value_or(Legend()));
    const auto read = ReadAll<uint16_t>(*source);
    ASSERT_EQ(read.shape, shape);
    EXPECT_TRUE(std::ranges::equal(read.voxels, written.voxels));
    EXPECT_EQ(read.geometry.unit, Geometry::Unit::kMicrometre);
    for (int axis = 0; axis < std::min(shape.Rank(), 3); ++axis) {
      EXPECT_NEAR(read.geometry.SpacingMm(axis), written.geometry.SpacingMm(axis), 1e-15);
    }
    EXPECT_THAT(source->notes(), ElementsAre());
  }
}

TEST_P(StackTest, NoSpacingOrColourIsMadeUp) {
  auto written = Noise<uint8_t>({{6, 5, 4, 1}});
  written.geometry = {.known = Geometry::Known::kNothing};
  for (const Legend& legend : {kLegend, Legend()}) {
    Write(path_, GetParam(), written.View(), legend);
    EXPECT_EQ(Open(path_)->info().geometry.known, Geometry::Known::kNothing);
    EXPECT_EQ(Open(path_)->legend(), legend);
  }
}

TEST_P(StackTest, NoTruncationLosesAVoxelInSilence) {
  const auto written = Noise<uint16_t>({{3, 2, 3, 1}});
  for (const auto& labels : {std::optional(kLegend), std::optional<Legend>()}) {
    Write(path_, GetParam(), written.View(), labels);
    for (int64_t size = file_size(path_) - 1; size >= 0; size -= IsZip() ? 97 : 1) {
      std::filesystem::resize_file(path_, size);
      try {
        // The last page ends with its resolution, which is not needed.
        ASSERT_TRUE(std::ranges::equal(ReadVolume<uint16_t>(path_).voxels, written.voxels)) << size;
      } catch (const Refusal& refusal) {
        ASSERT_THAT(refusal.what(), testing::ContainsRegex("truncated|cut short|unknown|empty"));
      }
    }
  }
}

TEST_P(StackTest, LeavesNothingBehind) {
  Write(path_, GetParam(), Noise<uint8_t>({{6, 5, 4, 1}}).View());
  ReadAll<uint8_t>(*Open(path_, {.scratch_folder = folder_.path()}));
  EXPECT_EQ(std::ranges::distance(std::filesystem::directory_iterator(folder_.path())), 1);
}

INSTANTIATE_TEST_SUITE_P(All, StackTest,
                         testing::Values(FileFormat::kTiff, FileFormat::kBigTiff,
                                         FileFormat::kOmeTiff, FileFormat::kTiffSlices,
                                         FileFormat::kPngSlices));

TEST(ImageJTest, TheLayoutPastFourGigabytesIsOneDirectoryAndThenAllPlanes) {
  const TemporaryFolder folder;
  const auto volume = Noise<int16_t>({{7, 5, 3, 2}});
  TiffWriter writer(folder / "stack", {.format = {7, 5, VoxelType::kInt16},
                                       .pages = 6,
                                       .layout = TiffPlan::Layout::kOneDirectory,
                                       .description = ImageJDescription(volume.shape, {})});
  writer.Write(volume.View().bytes());
  writer.Finish();
  const MappedFile file(folder / "stack");
  EXPECT_TRUE(std::ranges::equal(file.bytes().last(volume.View().Bytes()), volume.View().bytes()));
  const auto read = ReadVolume<int16_t>(folder / "stack");
  EXPECT_EQ(read.shape, volume.shape);
  EXPECT_TRUE(std::ranges::equal(read.voxels, volume.voxels));
}

std::vector<std::string> Chosen(const std::vector<std::string>& names) {
  std::vector<InputFile> files;
  files.reserve(names.size());
  for (const std::string& name : names) files.push_back({name, {}});
  std::vector<std::string> notes;
  std::vector<std::string> chosen;
  for (const InputFile& file : ChooseSlices(files, notes)) chosen.push_back(file.name);
  return chosen;
}

TEST(SliceNamesTest, NumbersGiveTheOrder) {
  EXPECT_THAT(Chosen({"s10.tif", "S8.TIF", "s09.tiff"}),
              ElementsAre("S8.TIF", "s09.tiff", "s10.tif"));
  EXPECT_THAT(Chosen({"20.png", "0.png", "10.png"}), ElementsAre("0.png", "10.png", "20.png"));
  EXPECT_THAT(Chosen({"m7_2_1290ms_c0.tif", "m7_1_1203ms_c0.tif", "m7_3_1422ms_c0.tif"}),
              ElementsAre("m7_1_1203ms_c0.tif", "m7_2_1290ms_c0.tif", "m7_3_1422ms_c0.tif"));
}

TEST(SliceNamesTest, PreviewsAreLeftOut) {
  EXPECT_THAT(Chosen({"a_rec_spr.tif", "a_rec1.tif", "a_rec2.tif", "Thumbs/a_rec1.png",
                      "Thumbs/a_rec2.png", "Thumbs/a_rec3.png"}),
              ElementsAre("a_rec1.tif", "a_rec2.tif"));
  EXPECT_THAT(Chosen({"thumb1.tif", "thumb2.tif", "photo.png"}),
              ElementsAre("thumb1.tif", "thumb2.tif"));
  EXPECT_THAT(Chosen({"stack.tif", "preview.png"}), ElementsAre("stack.tif"));
}

TEST(SliceNamesTest, WhatIsAmbiguousIsRefused) {
  const auto choosing = [](const std::vector<std::string>& names) {
    return [=] { Chosen(names); };
  };
  EXPECT_THAT(choosing({"s1.tif", "s2.tif", "s4.tif"}), IsRefused("number 3 is missing"));
  EXPECT_THAT(choosing({"s1.tif", "s3.tif"}), IsRefused("number 2 is missing"));
  EXPECT_THAT(choosing({"a1.tif", "a2.tif", "b1.tif", "b2.tif"}), IsRefused("two series"));
  EXPECT_THAT(choosing({"z1c1.tif", "z1c2.tif", "z2c1.tif", "z2c2.tif"}), IsRefused("repeat"));
  EXPECT_THAT(choosing({"s1.tif", "s01.tif"}), IsRefused("repeat"));
  EXPECT_THAT(choosing({"image.tif", "mask.tif"}), IsRefused("not numbered"));
}

TEST(PublicTiffTest, FilesFromFijiAndBioFormatsHaveTheirAxesAndSpacing) {
  TOMOSEG_SKIP_WITHOUT_SHARED_DATA();
  const auto spots = Open(SharedData("formats/xyzc_16bit__spots.tif"));
  EXPECT_EQ(ToString(spots->info().shape), "89x88x17");
  EXPECT_EQ(spots->channels(), 2);
  EXPECT_NEAR(spots->info().geometry.SpacingMm(0), 1e-3 / 10.623103, 1e-10);
  EXPECT_NEAR(spots->info().geometry.SpacingMm(2), 0.4e-3, 1e-10);
  const auto series = Open(SharedData("formats/4D-series.ome.tif"));
  EXPECT_EQ(ToString(series->info().shape), "439x167x5x7");
  EXPECT_EQ(series->info().type, VoxelType::kInt8);
  EXPECT_EQ(series->info().geometry.known, Geometry::Known::kNothing);
}

}  // namespace
}  // namespace tomoseg::stacks
