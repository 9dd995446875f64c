// Files as other programs save them: written out here by hand, or the public samples.

#include <fmt/format.h>

#include "tests/engine/io/files.h"

namespace tomoseg {
namespace {

using namespace std::string_literals;
using testing::ElementsAre;
using testing::HasSubstr;

std::map<int, std::string> NamesOf(const Legend& legend) {
  std::map<int, std::string> names;
  for (const auto& [label, style] : legend) names[label] = style.name;
  return names;
}

using Names = std::map<int, std::string>;
using OptionsTest = FilesTest;
using AmiraTest = FilesTest;
using SlicerTest = FilesTest;

TEST_F(OptionsTest, RawVoxelsMustFillTheirFile) {
  ReadOptions options{.raw = RawLayout{{2, 1}, VoxelType::kUint16, true, 3, 2}, .channel = 1};
  const Loaded read = Load(Put("abc\0\1\0\2\0\3\1\4"s), options);
  EXPECT_THAT(read.voxels, ElementsAre(2, 0x104));
  EXPECT_EQ(read.info.geometry.known, Geometry::Known::kNothing);
  EXPECT_THAT(Loading("abc123456789", options), IsRefused("9 bytes of voxels"));
  EXPECT_THAT(Loading("abc1234567", options), IsRefused("take 8"));
}

TEST_F(OptionsTest, APlacementReplacesOnlyWhatItStates) {
  Put("NRRD0004\ntype: uint8\ndimension: 3\nsizes: 1 1 2\nspace: LPS\nspace origin: (7,8,9)\n"
      "space directions: (0,2,0) (-2,0,0) (0,0,2)\nencoding: raw\n\nab");
  const auto placed = [&](const Placement& placement) {
    return Load(path_, {.placement = placement}).info.geometry.to_patient({1, 1, 1});
  };
  EXPECT_EQ(placed({{1, 3, 5}}), (Vec3{4, 9, 14}));
  EXPECT_EQ(placed({{1, 3, 5}, {0, 0, 0}, {0, 0, 1, 1, 0, 0, 0, 1, 0}}), (Vec3{3, 5, 1}));
  EXPECT_THAT([&] { placed({{1, 1}}); }, IsRefused("needs 3 numbers"));
  EXPECT_THAT([&] { placed({{1, 0, 1}}); }, IsRefused("above 0"));
  EXPECT_THAT([&] { placed({{1, 1, 1}, {}, std::vector<double>(9, 1)}); }, IsRefused("parallel"));
}

TEST_F(OptionsTest, ChannelsAreChosenUnlessTheyAreEqual) {
  const std::string rgba =
      "NRRD0004\ntype: uint8\ndimension: 3\nsizes: 4 1 2\nkinds: RGBA-color domain domain\n"
      "encoding: raw\n\n";
  EXPECT_THAT(Load(Put(rgba + "aaa~bbb~")).voxels, ElementsAre('a', 'b'));
  EXPECT_EQ(Open(Put(rgba + "aaa~bbc~"))->channels(), 3);
  EXPECT_THAT(Loading(rgba + "aaa~bbc~"), IsRefused("3 channels"));
  EXPECT_THAT(Load(path_, {.channel = 2}).voxels, ElementsAre('a', 'c'));
  EXPECT_THAT(Loading(rgba + "aaa~bbc~", {.channel = 3}), IsRefused("no channel 3"));

  const std::string by_plane =
      "NRRD0004\ntype: uint8\ndimension: 4\nsizes: 2 1 2 2\nkinds: domain domain list domain\n"
      "encoding: raw\n\n";
  EXPECT_THAT(Load(Put(by_plane + "abABcdCD"), {.channel = 1}).voxels,
              ElementsAre('A', 'B', 'C', 'D'));
  EXPECT_THAT(Loading(by_plane + "abABcdC", {.channel = 0}), IsRefused("truncated"));
}

TEST_F(OptionsTest, OneThatDoesNotApplyIsRefused) {
  const std::string plain = "NRRD0004\ntype: uint8\ndimension: 2\nsizes: 1 1\nencoding: raw\n\na";
  EXPECT_THAT(Loading(plain, {.dataset = "data"}), IsRefused("--dataset does not apply"));
  EXPECT_THAT(Loading(plain, {.segments = {"rib"}}), IsRefused("--segments does not apply"));
}

TEST_F(OptionsTest, DicomIsNeverTakenForAVolumeFile) {
  const auto other = folder_ / "other";
  std::ofstream(other) << std::string(128, ' ') << "DICM";
  Put("NRRD0004\n");
  EXPECT_TRUE(HoldsVolume(std::vector<InputFile>{{"", path_}}));
  EXPECT_FALSE(HoldsVolume(std::vector<InputFile>{{"", path_}, {"", other}}));
}

TEST_F(AmiraTest, AvizoBigEndianWithUnitsNestedBlocksAndIdsFromOne) {
  const Loaded read =
      Load(Put("# Avizo 3D BINARY 2.0\r\n# A comment with { and \"\r\ndefine Lattice 2 1 2\r\n"
               "Parameters {\r\n  History { Log { State \"say \\\"}\\\" twice\n@1\n\", Path "
               "\"C:\\a\\\",\r\n} }\r\n"
               "  Materials {\r\n    Exterior { Id 1 }\r\n"
               "    H\xfc"
               "fte\r\n {\r\n Id 2,\r\n Stats { Color 0 0 0 }\r\n Color \"1 0.5 0\"\r\n }\r\n"
               "    Unused { Id 3 }\r\n  }\r\n  Units { Coordinates \"\xb5m\" }\r\n"
               "  BoundingBox 10 12 0 3 -4 4,\r\n  CoordType \"uniform\"\r\n}\r\n"
               "Lattice { ushort Labels } = @1\r\nField { ushort f } = Constant(@1)\r\n"
               "@1\r\n\0\1\0\0\0\0\0\1"s));
  EXPECT_THAT(read.voxels, ElementsAre(1, 0, 0, 1));
  EXPECT_EQ(NamesOf(read.legend), (Names{{0, "Exterior"}, {1, "Hüfte"}, {2, "Unused"}}));
  EXPECT_EQ(read.legend.at(1).colour, (Rgb{255, 128, 0}));
  EXPECT_LT(Norm(read.info.geometry.to_patient({1, 1, 1}) - Vec3{0.012, 0.003, 0.004}), 1e-12);
}

std::string AsciiLabels(const std::string& materials, const std::string& voxels) {
  return "# AmiraMesh 3D ASCII 2.0\ndefine Lattice 3 1 1\nParameters { Materials { " + materials +
         " } }\nLattice { byte Labels } @1\n@1 # labels\n" + voxels;
}

TEST_F(AmiraTest, IdsCountOnlyWherePositionsCannotExplainTheVoxels) {
  const std::string materials = "Exterior { Id 0 } A { Id 7 } B { Id 2 }";
  EXPECT_EQ(NamesOf(Load(Put(AsciiLabels(materials, "0 1\n2\n"))).legend),
            (Names{{0, "Exterior"}, {1, "A"}, {2, "B"}}));
  EXPECT_EQ(NamesOf(Load(Put(AsciiLabels(materials, "0 7 2"))).legend),
            (Names{{0, "Exterior"}, {2, "B"}, {7, "A"}}));
}

TEST_F(AmiraTest, AMaterialRenamedInAmiraHasItsNewName) {
  const std::string materials =
      R"(Exterior {} left_rib { TomosegName "left rib" } Skull { TomosegName "left rib" })";
  EXPECT_EQ(NamesOf(Load(Put(AsciiLabels(materials, "0 1 2"))).legend),
            (Names{{0, "Exterior"}, {1, "left rib"}, {2, "Skull"}}));
}

TEST_F(AmiraTest, AnIdentifierFromAmiraGoesBackAsItCame) {
  const Legend legend = Load(Put(AsciiLabels("Exterior {} Hüfte.2 {}", "0 1 1"))).legend;
  Save(FileFormat::kAmira, Volume<uint8_t>::Zeros({}).View(), legend);
  EXPECT_THAT(std::string(MappedFile(path_).text()), HasSubstr(" Hüfte.2 {"));
}

TEST_F(AmiraTest, RefusalsNameTheCause) {
  const std::string start = "# AmiraMesh BINARY-LITTLE-ENDIAN 2.1\n";
  const std::string runs = start + "define Lattice 2 2 1\nLattice { byte L } @1(HxByteRLE,2)\n@1\n";
  EXPECT_THAT(Load(Put(runs + "\4\7")).voxels, ElementsAre(7, 7, 7, 7));
  EXPECT_THAT(Loading(runs + "\3\7"), IsRefused("damaged"));
  EXPECT_THAT(Loading(runs + "\5\7"), IsRefused("damaged"));
  EXPECT_THAT(Loading(AsciiLabels("", "1 256 1")), IsRefused("not a number"));
  EXPECT_THAT(Loading(start + "define Markers 1\nMarkers { float[3] At } @1\n@1\n"),
              IsRefused("no lattice"));
  EXPECT_THAT(Loading(start + "define Lattice 1 1 1\nParameters { CoordType \"stacked\" }\n"
                              "Lattice { byte Data } @1\n@1\na"),
              IsRefused("not uniform"));
}

/// Two layers of 3x1x1 voxels. "a" and "b" are in the first, and "c" has the value of "a".
std::string Layered(const std::string& voxels, const std::string& fields = "") {
  std::string text =
      "NRRD0004\ntype: uint8\ndimension: 4\nspace: LPS\nsizes: 2 3 1 1\nencoding: raw\n"
      "space directions: none (2,0,0) (0,2,0) (0,0,2)\nkinds: list domain domain domain\n"
      "space origin: (4,2,6)\n";
  for (int i = 0; i < 3; ++i) {
    text +=
        fmt::format("Segment{0}_Name:={1:c}\nSegment{0}_Layer:={2}\nSegment{0}_LabelValue:={3}\n",
                    i, 'a' + i, i / 2, 1 + i % 2);
  }
  return text + fields + "\n" + voxels;
}

TEST_F(SlicerTest, LayersThatDoNotOverlapAreMerged) {
  const Loaded read = Load(Put(Layered("\1\0\2\0\0\1"s)));
  EXPECT_THAT(read.voxels, ElementsAre(1, 2, 3));
  EXPECT_EQ(NamesOf(read.legend), (Names{{1, "a"}, {2, "b"}, {3, "c"}}));
  EXPECT_THAT(read.notes, ElementsAre(HasSubstr("\"c\" became label 3")));
}

TEST_F(SlicerTest, OverlapIsRefusedUnlessTheChoiceAvoidsIt) {
  const std::string file = Layered("\1\0\2\1\2\1"s);
  EXPECT_THAT(Loading(file), IsRefused("overlap in 2 voxels (\"b\" with \"c\")"));
  EXPECT_THAT(Load(path_, {.segments = {"a", "b"}}).voxels, ElementsAre(1, 2, 2));
  EXPECT_THAT(Load(path_, {.segments = {"c"}}).voxels, ElementsAre(0, 1, 1));
  EXPECT_THAT(Loading(file, {.segments = {"d"}}), IsRefused("has \"a\", \"b\", \"c\""));
}

TEST_F(SlicerTest, BeforeLabelValuesEachSegmentHadALayer) {
  const Loaded read =
      Load(Put("NRRD0004\ntype: uint8\ndimension: 3\nsizes: 2 2 1\nkinds: list domain domain\n"
               "encoding: raw\nSegment0_Name:=a\nSegment1_Name:=b\n\n\0\1\1\0"s));
  EXPECT_THAT(read.voxels, ElementsAre(2, 1));
  EXPECT_EQ(NamesOf(read.legend), (Names{{1, "a"}, {2, "b"}}));
}

TEST_F(SlicerTest, ACropRegainsTheSizeOfTheImageThatItWasDrawnOn) {
  const Shape image{{6, 2, 4, 1}};
  const std::string reference =
      "Segmentation_ConversionParameters:=Reference image geometry|"
      "-2;0;0;0;0;-2;0;0;0;0;2;0;0;0;0;1;0;5;0;1;0;3;|Described.&\n";
  for (const std::string& fields :
       {reference, "Segmentation_ReferenceImageExtentOffset:=2 1 3\n"s}) {
    const Loaded read = Load(Put(Layered("\1\0\0\0\2\0"s, fields)), {.drawn_on = image});
    std::vector<double> expected(image.Count());
    expected[image.Index({2, 1, 3, 0})] = 1;
    expected[image.Index({4, 1, 3, 0})] = 2;
    EXPECT_EQ(read.voxels, expected);
    EXPECT_EQ(read.info.geometry.to_patient, Affine::Scaling({2, 2, 2}));
  }
  Put(Layered("\1\0\0\0\2\0"s, reference));
  EXPECT_EQ(Load(path_, {.drawn_on = Shape{{7, 2, 4, 1}}}).voxels.size(), 3);
}

TEST_F(SlicerTest, EveryLabelThatOccursGetsASegment) {
  auto labels = Volume<uint8_t>::Zeros({{100, 3, 1, 1}});
  labels.voxels[70] = 9;
  labels.voxels[299] = 4;
  Save(FileFormat::kSlicerSegmentation, labels.View(), Legend{{0, {"Exterior"}}, {2, {"empty"}}});
  EXPECT_EQ(NamesOf(Load(path_).legend), (Names{{2, "empty"}, {4, "Segment_4"}, {9, "Segment_9"}}));
}

TEST(SampleTest, Amira) {
  TOMOSEG_SKIP_WITHOUT_SHARED_DATA();
  const std::vector<double> mask = LoadSample("LHMask.nrrd").voxels;
  for (const char* name : {"LHMask.am", "LHMask.Labels.rle.am", "LHMask.zip.am"}) {
    const Loaded read = LoadSample(name);
    EXPECT_EQ(read.voxels, mask) << name;
    EXPECT_LT(Drift(read.info.geometry.to_patient,
                    {Affine::Scaling({1.4, 1.4, 1.4}).steps, {95.7, 60.7, 0.7}}),
              1e-9);
  }
  EXPECT_EQ(LoadSample("VerySmallLabelField.am").info.geometry.to_patient,
            LoadSample("VerySmallLabelField.nrrd").info.geometry.to_patient);
  const auto empty = Open(SharedData("formats/test9.am"));
  EXPECT_EQ(NamesOf(empty->legend()), (Names{{0, "Exterior"}, {1, "Inside"}, {2, "molecule"}}));
  EXPECT_EQ(std::ranges::count(ReadAll<uint8_t>(*empty).voxels, 0), 284 * 284 * 284);
  EXPECT_EQ(LoadSample("testscalar.am").info.shape, (Shape{{4, 6, 8, 1}}));
  EXPECT_EQ(Open(SharedData("formats/testvector3c.am"))->channels(), 3);
}

TEST(SampleTest, Slicer) {
  TOMOSEG_SKIP_WITHOUT_SHARED_DATA();
  const Loaded plain = LoadSample("Segmentation.seg.nrrd");
  std::vector<std::string> names;
  std::vector<int64_t> counts;
  for (const auto& [label, style] : plain.legend) {
    names.push_back(style.name);
    counts.push_back(std::ranges::count(plain.voxels, label));
  }
  EXPECT_THAT(counts, ElementsAre(8487, 1216, 2712, 3259, 34450, 33700, 154589));
  EXPECT_THAT([] { LoadSample("SegmentationOverlapping.seg.nrrd"); },
              IsRefused("with \"overlapping sphere\""));
  EXPECT_EQ(LoadSample("SegmentationOverlapping.seg.nrrd", {.segments = names}).voxels,
            plain.voxels);
}

TEST(SampleTest, Mrc) {
  TOMOSEG_SKIP_WITHOUT_SHARED_DATA();
  const Loaded read = LoadSample("EMD-3197.map");
  EXPECT_EQ(read.info.shape, (Shape{{20, 20, 20, 1}}));
  EXPECT_FLOAT_EQ(std::ranges::max(read.voxels), 5.576737);
  EXPECT_LT(Norm(read.info.geometry.to_patient({3, 1, 1}) - Vec3{1, 1, 1} * 11.4e-7), 1e-12);
}

}  // namespace
}  // namespace tomoseg
