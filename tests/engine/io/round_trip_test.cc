// What must survive being written and read again, in each format.

#include "tests/engine/io/files.h"

namespace tomoseg {
namespace {

using enum FileFormat;
using testing::IsEmpty;

class RoundTripTest : public FilesTest, public testing::WithParamInterface<FileFormat> {};

Shape RandomShape(uint64_t key, int axes) {
  Shape shape;
  for (int axis = 0; axis < axes; ++axis) shape.size[axis] = 2 + RandomBits(key, axis) % 9;
  return shape;
}

TEST_P(RoundTripTest, ValuesOfEveryTypeAndRank) {
  for (uint64_t key = 0; key < 30; ++key) {
    const int axes = 2 + key % 3;
    if (axes == 4 && GetParam() == kAmira) continue;
    const VolumeInfo info{RandomShape(key, axes), {}, static_cast<VoxelType>(key / 3)};
    std::vector<double> values(info.shape.Count());
    HostBuffer<std::byte> bytes(info.Bytes());
    VisitVoxelType(info.type, [&]<typename T>(T) {
      for (size_t i = 0; i < values.size(); ++i) {
        const int value = RandomBits(key, i) % 60000 - (std::is_signed_v<T> ? 30000 : 0);
        values[i] = reinterpret_cast<T*>(bytes.data())[i] = static_cast<T>(value);
      }
    });
    const std::vector<std::string> notes = Save(GetParam(), {info, bytes.data()});
    const Loaded read = Load(path_);
    EXPECT_EQ(read.info.shape, info.shape);
    EXPECT_EQ(read.voxels, values) << NameOf(info.type);
    EXPECT_EQ(notes.empty(), read.info.type == info.type);
  }
}

template <typename T>
Volume<T> RandomLabels(uint64_t key, const std::vector<T>& labels) {
  auto volume = Volume<T>::Zeros(RandomShape(key, 3));
  uint64_t run = 0;
  for (int64_t i = 0; i < volume.shape.Count(); ++i) {
    if (RandomBits(key, i) % (1 + key * key) == 0) ++run;
    volume.voxels[i] = labels[RandomBits(key + 1, run) % labels.size()];
  }
  return volume;
}

TEST_P(RoundTripTest, LabelsInRunsOfAnyLength) {
  for (uint64_t key = 0; key < 20; ++key) {
    const auto check = [&](const auto& labels) {
      Save(GetParam(), labels.View(), Legend());
      EXPECT_TRUE(std::ranges::equal(Load(path_).voxels, labels.voxels));
    };
    check(RandomLabels<uint8_t>(key, {0, 1, 128, 255}));
    check(RandomLabels<uint16_t>(key, {0, 2, 256, 300}));
  }
}

TEST_P(RoundTripTest, NamesAndColoursEvenOfEmptyLabels) {
  const Legend legend = {{1, {"Left lung", Rgb{1, 2, 3}}},
                         {2, {"Left lung", Rgb{255, 254, 0}}},
                         {4, {R"(a "b" {c}, #d $41 | \n\)", Rgb{9, 8, 7}}},
                         {5, {"x\n\nsizes: 1\n}\n@1\nElementDataFile = y", Rgb{0, 0, 0}}},
                         {6, {"3. Hüfte 肝臓", Rgb{127, 128, 129}}},
                         {7, {"Exterior", Rgb{1, 1, 1}}},
                         {300, {std::string(900, 'n'), Rgb{50, 60, 70}}}};
  const auto labels = RandomLabels<uint16_t>(1, {0, 1, 300});
  Save(GetParam(), labels.View(), legend);
  Loaded read = Load(path_);
  EXPECT_TRUE(std::ranges::equal(read.voxels, labels.voxels));
  read.legend.erase(0);
  for (auto& [label, style] : read.legend) style.extras.clear();
  EXPECT_EQ(read.legend, legend);
}

TEST_P(RoundTripTest, UnknownSpacingStaysUnknown) {
  for (const int axes : {2, 3}) {
    const auto volume =
        Volume<uint16_t>::Zeros(RandomShape(1, axes), {.known = Geometry::Known::kNothing});
    for (const std::optional<Legend>& labels : {std::optional<Legend>(), std::optional(Legend())}) {
      Save(GetParam(), volume.View(), labels);
      EXPECT_EQ(Load(path_).info.geometry.known, Geometry::Known::kNothing);
    }
  }
}

TEST_P(RoundTripTest, SpacingAndOriginInAnyUnit) {
  using enum Geometry::Unit;
  for (const Geometry::Unit unit : {kUnstated, kMetre, kMillimetre, kMicrometre, kNanometre}) {
    const double mm = MillimetresPer(unit);
    const Affine affine{Affine::Scaling(Vec3{0.3, 0.7, 2} * mm).steps, Vec3{-5, 6, 70} * mm};
    const Geometry geometry{affine, Geometry::Known::kSpacing, unit};
    Save(GetParam(), Volume<uint16_t>::Zeros(RandomShape(1, 3), geometry).View(), Legend());
    const Geometry read = Load(path_).info.geometry;
    EXPECT_NE(read.known, Geometry::Known::kNothing);
    EXPECT_LT(Drift(read.to_patient, affine), 1e-4);
  }
}

TEST_P(RoundTripTest, AnOrientationSurvivesOrItsLossIsNoted) {
  const Affine turned{{Vec3{0.3, 0.4, 0}, Vec3{0.8, -0.6, 0}, Vec3{0, 0, 3}}, {-12.5, 80, 7}};
  const auto notes = Save(GetParam(), Volume<int16_t>::Zeros(RandomShape(1, 3), {turned}).View());
  const Geometry read = Load(path_).info.geometry;
  if (GetParam() == kMrc) {
    EXPECT_THAT(notes, testing::ElementsAre(testing::HasSubstr("orientation")));
    EXPECT_LT(Drift(read.to_patient, Affine::Scaling({0.5, 1, 3})), 1e-4);
  } else {
    EXPECT_THAT(notes, IsEmpty());
    EXPECT_EQ(read.known, Geometry::Known::kPlacement);
    EXPECT_LT(Drift(read.to_patient, turned), 1e-4);
  }
}

TEST_P(RoundTripTest, ATruncatedFileIsRefused) {
  Save(GetParam(), RandomLabels<uint8_t>(1, {0, 1, 2}).View(), Legend{{1, {"bone"}}});
  // An Amira file ends in two line ends that nothing needs.
  for (int64_t size = std::filesystem::file_size(path_) - 3; size >= 0; size -= 1 + size / 50) {
    std::filesystem::resize_file(path_, size);
    EXPECT_THROW(Load(path_), Refusal) << size << " bytes";
  }
}

INSTANTIATE_TEST_SUITE_P(All, RoundTripTest,
                         testing::Values(kNifti, kNiftiGz, kNrrd, kMetaImage, kAmira,
                                         kSlicerSegmentation, kMrc, kHdf5));

TEST_F(FilesTest, WhatAFormatCannotHoldIsRefused) {
  auto volume = Volume<int32_t>::Zeros({{2, 2, 1, 2}});
  volume.voxels[5] = (1 << 24) + 1;
  EXPECT_THAT([&] { Save(kMrc, volume.View()); }, IsRefused("cannot hold the value 16777217"));
  EXPECT_THAT([&] { CheckWritable(kAmira, volume.View()); }, IsRefused("no time axis"));
  auto fractions = Volume<float>::Zeros({{2, 2, 1, 1}});
  fractions.voxels[1] = 0.5;
  EXPECT_THAT([&] { Save(kSlicerSegmentation, fractions.View(), Legend()); },
              IsRefused("cannot hold the value 0.5"));
}

}  // namespace
}  // namespace tomoseg
