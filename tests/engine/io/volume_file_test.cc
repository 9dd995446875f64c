// Other programs' readings of what we write, and ours of theirs, are in tests/end_to_end.

#include "engine/io/volume_file.h"

#include <fstream>

#include "engine/core/random.h"
#include "tests/support/data.h"
#include "tests/support/refusal.h"
#include "tests/support/volumes.h"

namespace tomoseg {
namespace {

using testing::ElementsAre;

Volume<int16_t> RandomVolume(uint64_t key) {
  Shape shape;
  for (uint64_t axis = 0; axis < 2 + key % 3; ++axis) {
    shape.size[axis] = 2 + RandomBits(key, axis) % 9;
  }
  const double turn = RandomUnit(key, 9);
  Geometry geometry;
  geometry.to_patient = {{Vec3{std::cos(turn), std::sin(turn), 0} * 0.5,
                          Vec3{std::sin(turn), -std::cos(turn), 0} * 0.75, Vec3{0, 0, 3}},
                         {-12.5, 80, 7}};
  auto volume = Volume<int16_t>::Zeros(shape, geometry);
  for (int64_t i = 0; i < shape.Count(); ++i) volume.voxels[i] = RandomBits(key, i);
  return volume;
}

class FormatTest : public testing::TestWithParam<FileFormat> {
 protected:
  TemporaryFolder folder_;
  std::filesystem::path path_ = folder_ / "volume";
};

TEST_P(FormatTest, VoxelsAndGeometrySurvive) {
  for (uint64_t key = 0; key < 30; ++key) {
    const Volume<int16_t> written = RandomVolume(key);
    WriteVolume(path_, GetParam(), written.View());
    const auto read = ReadVolume<int16_t>(path_);
    ASSERT_EQ(read.shape, written.shape);
    EXPECT_TRUE(std::ranges::equal(read.voxels, written.voxels));
    const Vec3 far{100, 200, 300};
    EXPECT_LT(Norm(read.geometry.to_patient(far) - written.geometry.to_patient(far)), 1e-4);
  }
}

TEST_P(FormatTest, EveryTruncationIsRefused) {
  WriteVolume(path_, GetParam(), RandomVolume(1).View());
  for (int64_t size = std::filesystem::file_size(path_) - 1; size >= 0; --size) {
    std::filesystem::resize_file(path_, size);
    EXPECT_THROW(ReadVolume<int16_t>(path_), Refusal) << size << " bytes";
  }
}

INSTANTIATE_TEST_SUITE_P(All, FormatTest,
                         testing::Values(FileFormat::kNifti, FileFormat::kNiftiGz,
                                         FileFormat::kNrrd, FileFormat::kMetaImage));

class HeaderTest : public testing::Test {
 protected:
  std::filesystem::path Write(const std::string& name, const std::string& content) {
    std::ofstream(folder_ / name, std::ios::binary) << content;
    return folder_ / name;
  }

  TemporaryFolder folder_;
};

TEST_F(HeaderTest, FlippedBitInCompressedDataIsRefused) {
  const auto path = folder_ / "volume";
  WriteVolume(path, FileFormat::kNiftiGz, RandomVolume(2).View());
  std::string bytes(MappedFile(path).text());
  bytes[bytes.size() - 20] ^= 4;
  EXPECT_THAT([&] { ReadVolume<int16_t>(Write("damaged", bytes)); }, IsRefused("damaged"));
}

TEST_F(HeaderTest, NrrdInRasMicronsBigEndianWithWindowsLineEnds) {
  const auto volume = ReadVolume<int>(Write(
      "a",
      "NRRD0004\r\ntype: short\r\ndimension: 3\r\nspace: RAS\r\nsizes: 2 1 1\r\n"
      "space directions: (2,0,0) (0,3,0) (0,0,4)\r\nspace units: \"microns\" \"microns\" "
      "\"microns\"\r\nspace origin: (10,20,30)\r\nendian: big\r\nencoding: raw\r\n\r\n\1\2\3\4"));
  EXPECT_THAT(std::span(volume.voxels), ElementsAre(0x102, 0x304));
  EXPECT_LT(Norm(volume.geometry.to_patient({1, 1, 1}) - Vec3{-0.012, -0.023, 0.034}), 1e-12);
}

TEST_F(HeaderTest, DetachedHeaderReadsOnlyTheFileSentWithIt) {
  const std::string named = Write("named", "AB").string();
  const auto sent = Write("sent", "CD");
  for (const std::string& text :
       {"NRRD0004\ntype: uint8\ndimension: 2\nsizes: 2 1\nencoding: raw\nData File: " + named +
            "\n",
        "NDims = 2\nDimSize = 2 1\nElementType = MET_UCHAR\nElementDataFile = " + named + "\n"}) {
    const auto header = Write("header", text);
    EXPECT_THAT([&] { ReadVolume<int>(header); }, IsRefused("elsewhere"));
    const auto volume = ReadAll<int>(*OpenVolume(std::vector<InputFile>{{"", header}, {"", sent}}));
    EXPECT_THAT(std::span(volume.voxels), ElementsAre('C', 'D'));
  }
}

TEST_F(HeaderTest, RefusalsNameTheCause) {
  const auto reading = [&](const std::string& content) {
    return [=, this] { ReadVolume<int>(Write("a", content)); };
  };
  const std::string nrrd = "NRRD0004\ntype: uint8\nencoding: raw\ndimension: 3\n";
  EXPECT_THAT(reading(""), IsRefused("empty"));
  EXPECT_THAT(reading("hello"), IsRefused("format is unknown"));
  EXPECT_THAT(reading(nrrd + "sizes: 3 1 1\nkinds: RGB-color domain domain\n\nabc"),
              IsRefused("3 channels"));
  EXPECT_THAT(reading(nrrd + "sizes: 1000000 1000000 1000000\n\n"), IsRefused("1e+18 voxels"));
  EXPECT_THAT(reading("NDims = 2\nDimSize = 1 1\nElementSpacing = 0 1\nElementType = MET_UCHAR\n"
                      "ElementDataFile = LOCAL\na"),
              IsRefused("spacing is zero"));
}

TEST(LabFileTest, CountsMatchThePublishedOnes) {
  TOMOSEG_SKIP_WITHOUT_SHARED_DATA();
  EXPECT_EQ(std::ranges::count(ReadVolume<int>(SharedData("formats/LHMask.nrrd")).voxels, 1),
            28669);
  EXPECT_EQ(
      std::ranges::count(ReadVolume<int>(SharedData("formats/Segmentation.seg.nrrd")).voxels, 7),
      154589);
  EXPECT_EQ(ReadVolume<uint8_t>(SharedData("formats/vb-seg.mha")).shape,
            (Shape{{640, 633, 299, 1}}));
}

}  // namespace
}  // namespace tomoseg
