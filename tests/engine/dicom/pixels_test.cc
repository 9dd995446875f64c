#include <algorithm>

#include "tests/engine/dicom/fixture.h"

namespace tomoseg {
namespace {

using testing::HasSubstr;

class Syntax : public DicomTest, public testing::WithParamInterface<const char*> {
 protected:
  static Image InSyntax(Image image) {
    image.syntax = GetParam();
    return image;
  }
};

INSTANTIATE_TEST_SUITE_P(Lossless, Syntax,
                         testing::Values(kImplicit, kExplicit, kDeflated, kBigEndian, kRle,
                                         kJpegLossless, kJpegLosslessSv1, kJpegLs, kJpeg2000),
                         [](const auto& test) { return std::to_string(test.index); });

TEST_P(Syntax, GivesTheValuesBack) {
  for (int key = 0; key < 3; ++key) Add(InSyntax(Slice(2 * key, key)));
  const auto volume = Open();
  EXPECT_EQ(volume->info().type, VoxelType::kInt16);
  EXPECT_THAT(volume->notes(), testing::IsEmpty());
  EXPECT_EQ(ValuesOf(*volume), SliceValues(3));
}

TEST_P(Syntax, KeepsTheSign) {
  for (int key = 0; key < 2; ++key) {
    Image image = With(Slice(2 * key, key), {{"PixelRepresentation", "1"},
                                             {"BitsStored", "13"},
                                             {"HighBit", "12"},
                                             {"RescaleIntercept", "0"}});
    for (uint16_t& pixel : image.pixels) pixel -= 1024;
    Add(InSyntax(image));
  }
  EXPECT_EQ(Values(), SliceValues(2));
}

TEST_P(Syntax, ReadsEightBits) {
  std::vector<float> expected;
  for (int key = 0; key < 2; ++key) {
    Image image =
        With(Slice(2 * key, key), {{"BitsAllocated", "8"}, {"BitsStored", "8"}, {"HighBit", "7"}});
    for (uint16_t& pixel : image.pixels) expected.push_back((pixel %= 256) - 1024);
    Add(InSyntax(image));
  }
  EXPECT_EQ(Values(), expected);
}

TEST_P(Syntax, ReadsEnhancedFramesByTheirOwnPositionAndRescale) {
  constexpr int kFrames = 70;  // More than are decoded at once.
  Image image = With(Slice(0, 0), {{"SOPClassUID", "1.2.840.10008.5.1.4.1.1.2.1"},
                                   {"NumberOfFrames", std::to_string(kFrames)}});
  image.pixels.clear();
  for (int frame = 0; frame < kFrames; ++frame) {
    const int key = frame * 3 % kFrames;
    const std::string groups = fmt::format("PerFrameFunctionalGroupsSequence[{}].", frame);
    image.tags[groups + "PlanePositionSequence[0].ImagePositionPatient"] =
        Decimals({0, 0, key * 2.});
    image.tags[groups + "PixelValueTransformationSequence[0].RescaleIntercept"] =
        std::to_string(key - 1024);
    std::ranges::copy(Slice(0, key).pixels, std::back_inserter(image.pixels));
  }
  image.tags["SharedFunctionalGroupsSequence[0].PixelMeasuresSequence[0].PixelSpacing"] = R"(3\4)";
  Add(InSyntax(image));

  std::vector<float> expected = SliceValues(kFrames);
  for (int64_t i = 0; i < std::ssize(expected); ++i) expected[i] += static_cast<int>(i / kPixels);
  const auto volume = Open();
  EXPECT_EQ(volume->info().geometry.to_patient, Affine::Scaling({4, 3, 2}));
  EXPECT_EQ(ValuesOf(*volume), expected);
}

TEST_P(Syntax, RefusesAnEndSliceCutAnywhere) {
  AddSlices(3);
  const std::string whole = Encode(InSyntax(Slice(6, 3)));
  // Closely through the header. The last bytes may be a delimiter that no pixel depends on.
  for (size_t size = 0; size + 8 < whole.size(); size += size < 800 ? 3 : 101) {
    AddFile("IM3", whole.substr(0, size));
    EXPECT_NE(Verdict(), "accepted") << "cut to " << size << " of " << whole.size();
    files_.pop_back();
  }
}

class Pixels : public DicomTest {
 protected:
  /// Adds two slices that hold only `stored`.
  void AddFlat(uint16_t stored, const std::map<std::string, std::string>& tags) {
    for (int key = 0; key < 2; ++key) {
      Image image = With(Slice(2 * key, key), tags);
      std::ranges::fill(image.pixels, stored);
      Add(image);
    }
  }
};

TEST_F(Pixels, ACodestreamThatEndsEarlyInAWholeFileIsRefused) {
  AddSlices(2);
  for (const char* syntax : {kRle, kJpegLosslessSv1, kJpegLs, kJpeg2000}) {
    Image image = Slice(4, 2);
    image.syntax = syntax;
    const std::string file = Encode(image);
    // The first fragment follows the PixelData tag, the offset table's item and its own.
    const std::string item("\xFE\xFF\x00\xE0", 4);
    const size_t fragment = file.find(item, file.find(item) + 1) + 8;
    for (const char* ending : {"", "\xFF\xD9"}) {
      image.codestream = file.substr(fragment, 900) + ending;
      Add(image);
      EXPECT_THAT(Verdict(), HasSubstr("at (-10, 20, 4) mm, a slice is damaged")) << syntax;
      files_.pop_back();
    }
  }
}

TEST_F(Pixels, AHeaderOfTheWrongSizeIsRefused) {
  for (const char* rows : {"28", "30"}) {
    files_.clear();
    AddSlices(2, {{"Rows", rows}});
    EXPECT_THAT(Verdict(), HasSubstr("damaged"));
  }
}

TEST_F(Pixels, HighThroughputJpeg2000) {
  // OpenJPH's lossless coding of 8 x 6 pixels of 16 bits, with the values 300 x + 7 y.
  constexpr std::string_view kHex =
      "ff4fff5100294000000000080000000600000000000000000000000800000006000000000000000000010f0101ff"
      "50000800020000000aff52000c00020001000504044001ff5c00132088909090909090909090909090888888ff64"
      "001700014f70656e4a50482056657220302e32362e332eff90000a0000000000540001ff93c0002687fa05077400"
      "0000c0001340001280b0fa03077400fa00077400c00013c00011804411f50282740000e300c0002aa000138056ac"
      "58f9a08232027600ccccc049beb500ffd9";
  std::vector<float> expected;
  for (int key = 0; key < 2; ++key) {
    Image image = With(Slice(2 * key, key),
                       {{"Columns", "8"}, {"Rows", "6"}, {"BitsStored", "16"}, {"HighBit", "15"}});
    image.syntax = kJpeg2000;
    for (size_t i = 0; i < kHex.size(); i += 2) {
      image.codestream += static_cast<char>(std::stoi(std::string(kHex.substr(i, 2)), nullptr, 16));
    }
    // DCMTK cannot write this syntax, whose UID is two bytes longer, so it is patched in.
    std::string file = Encode(image);
    const size_t uid = file.find(kJpeg2000);
    file.replace(uid, 22, std::string("1.2.840.10008.1.2.4.201\0", 24));
    file[uid - 2] += 2;
    file[140] += 2;  // The length of the meta header.
    AddFile("", file);
    for (int y = 0; y < 6; ++y) {
      for (int x = 0; x < 8; ++x) expected.push_back(300 * x + 7 * y - 1024);
    }
  }
  EXPECT_EQ(Values(), expected);
}

TEST_F(Pixels, LossySyntaxesAreReadWithANote) {
  for (const char* syntax : {kJpegExtended, kJpegLsNear}) {
    files_.clear();
    std::vector<float> expected;
    for (int key = 0; key < 2; ++key) {
      Image image = Slice(2 * key, key);
      image.syntax = syntax;
      for (int i = 0; i < kPixels; ++i) {
        image.pixels[i] = 1000 + 20 * (i % kColumns);
        expected.push_back(image.pixels[i] - 1024);
      }
      Add(image);
    }
    EXPECT_THAT(Open()->notes(), HasNote("lossy"));
    EXPECT_THAT(Values(), testing::Pointwise(testing::FloatNear(10), expected)) << syntax;
  }
}

TEST_F(Pixels, EarlierLossyCompressionIsNoted) {
  AddSlices(2, {{"LossyImageCompression", "01"}});
  EXPECT_THAT(Open()->notes(), HasNote("lossy"));
}

TEST_F(Pixels, BitsOutsideTheStoredOnesAreDropped) {
  AddFlat(0b11'111111111110'01, {{"HighBit", "13"}, {"PixelRepresentation", "1"}});
  EXPECT_THAT(Values(), testing::Each(-2 - 1024));
}

TEST_F(Pixels, TheValuesChooseTheVoxelType) {
  struct Case {
    uint16_t last_stored;
    const char* slope;
    VoxelType type;
    float last_value;
  };
  for (const auto& [last_stored, slope, type, last_value] :
       {Case{33791, "1", VoxelType::kInt16, 32767}, Case{33792, "1", VoxelType::kFloat32, 32768},
        Case{3, "0.5", VoxelType::kFloat32, -1022.5}}) {
    files_.clear();
    AddSlices(70, {{"BitsStored", "16"}, {"HighBit", "15"}});
    Image last =
        With(Slice(140, 70), {{"BitsStored", "16"}, {"HighBit", "15"}, {"RescaleSlope", slope}});
    std::ranges::fill(last.pixels, last_stored);
    Add(last);
    std::vector<float> expected = SliceValues(70);
    expected.resize(71 * kPixels, last_value);
    const auto volume = Open();
    EXPECT_EQ(volume->info().type, type);
    EXPECT_EQ(ValuesOf(*volume), expected);
  }
}

TEST_F(Pixels, AMalformedRescaleIsRefused) {
  AddSlices(2, {{"RescaleSlope", "0,5"}});
  EXPECT_THAT(Verdict(), HasSubstr("rescale"));
}

TEST_F(Pixels, Monochrome1KeepsItsHounsfieldUnits) {
  AddSlices(2, {{"PhotometricInterpretation", "MONOCHROME1"}});
  EXPECT_THAT(Open()->notes(), HasNote("MONOCHROME1"));
  EXPECT_EQ(Values(), SliceValues(2));
}

TEST_F(Pixels, APaddingRangeBecomesAir) {
  AddFlat(
      5,
      {{"RescaleIntercept", "-2000"}, {"PixelPaddingValue", "9"}, {"PixelPaddingRangeLimit", "2"}});
  EXPECT_THAT(Values(), testing::Each(-1024));
}

TEST_F(Pixels, APaddingValueThatIsTissueIsLeftAlone) {
  AddFlat(1024, {{"PixelPaddingValue", "1024"}});
  EXPECT_THAT(Values(), testing::Each(0));
}

}  // namespace
}  // namespace tomoseg
