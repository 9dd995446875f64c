// The objects that we write. tests/end_to_end holds them to other programs' readings.

#include <dcmtk/dcmdata/dcdeftag.h>

#include <cstdlib>
#include <set>

#include "engine/dicom/notice.h"
#include "engine/dicom/seg_writer.h"
#include "tests/engine/dicom/fixture.h"
#include "tests/support/refusal.h"

namespace tomoseg {
namespace {

using testing::HasSubstr;

const std::map<std::string, std::string> kStudy = {{"StudyInstanceUID", "1.2.8"},
                                                   {"FrameOfReferenceUID", "1.2.9"},
                                                   {"PatientID", "P-1"},
                                                   {"SeriesNumber", "4"}};

using ObjectsTest = DicomTest;

TEST(OwnUids, AreDistinctAndKnownAgain) {
  std::set<std::string> uids;
  for (int i = 0; i < 1000; ++i) uids.insert(dicom::NewUid());
  EXPECT_EQ(uids.size(), 1000);
  EXPECT_THAT(uids, testing::Each(testing::Truly(dicom::IsOwnUid)));
  EXPECT_THAT(uids, testing::Each(testing::MatchesRegex(R"(2\.25\.[1-9][0-9]{38})")));
  // The last is the example in PS3.5 B.2.
  for (const char* other : {"", "2.25.", "1.2.3", "2.25.329800735698586629295641978511506172918"}) {
    EXPECT_FALSE(dicom::IsOwnUid(other)) << other;
  }
}

TEST(Colours, AreThoseOfTheCie) {
  EXPECT_EQ(ToCieLab({255, 255, 255}), (CieLab{0xFFFF, 0x8080, 0x8080}));
  EXPECT_EQ(ToCieLab({0, 0, 0}), (CieLab{0, 0x8080, 0x8080}));
  const CieLab red = ToCieLab({255, 0, 0});
  EXPECT_NEAR(red[0] / 655.35, 53.24, 0.05);
  EXPECT_NEAR(red[1] / 257.0 - 128, 80.09, 0.05);
  EXPECT_NEAR(red[2] / 257.0 - 128, 67.20, 0.05);
}

TEST_F(ObjectsTest, ANoticeJoinsTheStudyOfEvenADamagedInstance) {
  const std::string whole = Encode(With(Slice(0, 0), kStudy));
  AddFile("cut", whole.substr(0, whole.size() - 100));
  const std::string cause = "a gap\\of 9 mm\n" + std::string(100, 'x');
  const DicomObject first = WriteNotice(files_[0].path, cause, {}, folder_ / "first");
  const DicomObject second = WriteNotice(files_[0].path, cause, {&first, 1}, folder_ / "second");
  EXPECT_EQ(first.series_number, 4004);
  EXPECT_EQ(second.study_uid, "1.2.8");

  const dicom::DicomFile file(folder_ / "second");
  const dicom::Attributes notice = file.dataset();
  EXPECT_TRUE(dicom::IsOwnObject(notice));
  EXPECT_FALSE(dicom::IsOwnObject(dicom::DicomFile(files_[0].path).dataset()));
  EXPECT_EQ(notice.Text(DCM_SOPInstanceUID), second.sop_instance_uid);
  EXPECT_EQ(notice.Text(DCM_PatientName), "Doe^Jane");
  EXPECT_EQ(notice.Text(DCM_SeriesDescription),
            "tomoseg, replaces series 4004: no result (a gap/of 9 mm xxxxx...");
  EXPECT_THAT(notice.Text(DCM_ImageComments), HasSubstr(std::string(100, 'x')));

  // NOLINTBEGIN(bugprone-command-processor): the commands hold nothing from outside.
  if (std::system("command -v dciodvfy >/dev/null") != 0) GTEST_SKIP() << "dciodvfy is absent";
  EXPECT_EQ(std::system(fmt::format("cd '{}' && dciodvfy second", folder_.path().string()).c_str()),
            0);
  // NOLINTEND(bugprone-command-processor)
}

TEST_F(ObjectsTest, ANoticeNeedsAStudy) {
  Add(Slice(0, 0));
  AddFile("text", "no DICOM");
  for (const InputFile& file : files_) {
    EXPECT_THAT([&] { WriteNotice(file.path, "any", {}, folder_ / "notice"); }, IsRefused("study"));
  }
}

TEST_F(ObjectsTest, RandomLabelsComeBackFromASeg) {
  constexpr std::array<Label, 4> kValues = {0, 1, 256, 65535};
  for (uint64_t key = 0; key < 20; ++key) {
    const auto draw = [&](int64_t which, int count) { return RandomBits(key, which) % count; };
    files_.clear();
    const int64_t columns = 1 + draw(0, 19), rows = 1 + draw(1, 19), slices = 2 + draw(2, 5);
    for (int z = 0; z < slices; ++z) {
      Image image = With(With(Slice(1.5 * z, z), kStudy),
                         {{"Columns", std::to_string(columns)}, {"Rows", std::to_string(rows)}});
      image.pixels.resize(columns * rows);
      Add(image);
    }
    Upload().Source().Save(folder_ / "source");
    const SourceSlices source = SourceSlices::Load(folder_ / "source");
    auto labels = Volume<Label>::Zeros(source.volume.shape, source.volume.geometry);
    for (int64_t i = 0; i < labels.shape.Count(); ++i) {
      const bool is_empty_slice = draw(10 + i / (columns * rows), 2) == 0;
      labels.voxels[i] = is_empty_slice ? 0 : kValues[draw(100 + i, kValues.size())];
    }
    std::vector<Segment> segments;
    for (const Label label : std::span(kValues).subspan(1)) {
      segments.push_back({.label = label, .name = "a label 3", .tracking_uid = dicom::NewUid()});
    }
    WriteSegmentation(labels.View(), segments, {"test"}, source, {"labels"}, folder_ / "seg");

    SegVolume back(folder_ / "seg", {}, nullptr);
    EXPECT_EQ(back.info().shape, labels.shape);
    EXPECT_EQ(back.info().geometry.to_patient, labels.geometry.to_patient);
    EXPECT_EQ(ValuesOf(back), std::vector<float>(labels.voxels.begin(), labels.voxels.end()))
        << key;
  }
}

TEST_F(ObjectsTest, AnAlteredSegIsReadOrRefused) {
  AddSlices(3, kStudy);
  const SourceSlices source = Upload().Source();
  auto labels = Volume<Label>::Zeros(source.volume.shape, source.volume.geometry);
  std::ranges::fill(labels.voxels, 5);
  const Segment segment{.label = 5, .name = "all", .tracking_uid = "1.2"};
  WriteSegmentation(labels.View(), {&segment, 1}, {"test"}, source, {"labels"}, folder_ / "seg");
  const std::string sound(MappedFile(folder_ / "seg").text());
  limits_.expanded_bytes = 1 << 20;
  int refused = 0;
  for (uint64_t key = 0; key < 500; ++key) {
    std::string bytes = sound;
    bytes[RandomBits(key, 0) % bytes.size()] = static_cast<char>(RandomBits(key, 1));
    files_.clear();
    AddFile("seg", bytes);
    try {
      ValuesOf(*Upload().OpenSegmentation());
    } catch (const Refusal&) {
      ++refused;
    }
  }
  EXPECT_GT(refused, 0);
}

}  // namespace
}  // namespace tomoseg
