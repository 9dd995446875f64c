#include "tests/engine/dicom/fixture.h"

namespace tomoseg {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

using DicomUploads = DicomTest;

TEST_F(DicomUploads, OtherFormatsDoNotLookLikeDicom) {
  AddFile("empty", "");
  AddFile("a.nrrd", "NRRD0004\ntype: short\n");
  AddFile("8x4x2.mrc", std::string("\x08\0\0\0\x04\0\0\0\x02\0\0\0\x02\0\0\0", 16));
  EXPECT_FALSE(LooksLikeDicom(files_));
  EXPECT_THAT(Verdict(), HasSubstr("no CT or MR volume; files skipped: not DICOM (3)"));
  AddSlices(1);
  EXPECT_TRUE(LooksLikeDicom(files_));
}

TEST_F(DicomUploads, FilesNeedNoPreamble) {
  for (int key = 0; key < 2; ++key) {
    Image image = Slice(2 * key, key);
    image.syntax = key == 0 ? kImplicit : kExplicit;
    image.has_preamble = false;
    Add(image);
  }
  AddFile("IM2", Encode(Slice(4, 2)).substr(132));  // The meta header alone is left.
  EXPECT_EQ(Values(), SliceValues(3));
}

TEST_F(DicomUploads, WhatIsNoSliceIsSkippedAndListed) {
  AddSlices(4);
  AddFile("README.txt", "hello");
  Add({{{"SOPClassUID", "1.2.840.10008.5.1.4.1.1.88.67"}, {"Modality", "SR"}}});
  Add(With(Slice(9, 9), {{"SOPClassUID", "1.2.840.10008.5.1.4.1.1.128"},
                         {"Modality", "PT"},
                         {"SeriesInstanceUID", "1.2.8"}}));
  Add(With(Slice(9, 10),
           {{"SOPClassUID", "1.2.840.10008.5.1.4.1.1.7"}, {"ImagePositionPatient", ""}}));
  Add(With(Slice(9, 11), {{"ImageType", R"(ORIGINAL\PRIMARY\LOCALIZER)"}}));
  Add(With(Slice(9, 12), {{"ImageOrientationPatient", R"(0\1\0\0\0\-1)"}}));

  const DicomUpload upload = Upload();
  using enum SkipReason;
  const std::vector<SkipReason> reasons = {kNotDicom,   kNotAnImage, kOtherModality,
                                           kScreenshot, kLocalizer,  kLocalizer};
  ASSERT_EQ(upload.skipped().size(), reasons.size());
  for (int i = 0; i < std::ssize(reasons); ++i) {
    EXPECT_EQ(upload.skipped()[i].origin.file, 4 + i);
    EXPECT_EQ(upload.skipped()[i].reason, reasons[i]);
  }
  EXPECT_THAT(upload.Open()->notes(), HasNote("localizer (2)"));
  EXPECT_EQ(Values(), SliceValues(4));
}

TEST_F(DicomUploads, OneOfSeveralSeriesIsChosenByUid) {
  AddSlices(3, {{"SpecificCharacterSet", "ISO_IR 100"},
                {"SeriesDescription",
                 "Sch\xE4"
                 "del"}});
  AddSlices(2, {{"SeriesInstanceUID", "1.2.9"}, {"Modality", "MR"}});
  EXPECT_EQ(Verdict(), "the upload holds 2 series (1.2.3, 1.2.9): choose one with --series UID");
  EXPECT_THAT(Verdict({"1.2.5"}), HasSubstr("matches none"));
  EXPECT_EQ(Open({"1.2.9"})->modality(), "MR");
  EXPECT_EQ(Values({"1.2.3"}), SliceValues(3));

  const std::vector<SeriesSummary> series = Upload().series();
  ASSERT_EQ(series.size(), 2);
  EXPECT_EQ(series[0].description, "Schädel");
  EXPECT_EQ(series[0].shape, (Shape{{kColumns, kRows, 3, 1}}));
  EXPECT_EQ(series[0].spacing_mm, (Vec3{0.5, 0.75, 2}));
  EXPECT_EQ(series[0].unusable, "");
}

TEST_F(DicomUploads, DamageSpoilsOnlyItsOwnSeries) {
  AddSlices(3);
  const std::string other = Encode(With(Slice(0, 7), {{"SeriesInstanceUID", "1.2.9"}}));
  AddFile("other", other.substr(0, other.size() - 100));
  EXPECT_THAT(Verdict(), HasSubstr("2 series"));
  EXPECT_THAT(Verdict({"1.2.9"}), HasSubstr("damaged"));
  EXPECT_EQ(Values({"1.2.3"}), SliceValues(3));
}

TEST_F(DicomUploads, AResendIsDroppedOnlyIfItsValuesAreTheSame) {
  AddSlices(3);
  Image resent = Slice(2, 1);
  resent.syntax = kJpegLs;
  Add(resent);
  EXPECT_EQ(Values(), SliceValues(3));
  resent.pixels[5] ^= 1;
  Add(resent);
  EXPECT_THAT(Verdict(), HasSubstr("share a position"));
}

TEST_F(DicomUploads, AResendReplacesADamagedCopy) {
  AddFile("first try", Encode(Slice(4, 2)).substr(0, 1000));
  AddSlices(3);
  EXPECT_THAT(Open()->notes(), HasNote("damaged copy"));
  EXPECT_EQ(Values(), SliceValues(3));
}

TEST_F(DicomUploads, SlicesThatShareAUidAreNotResends) {
  AddSlices(3, {{"SOPInstanceUID", "1.1"}});
  EXPECT_EQ(Values(), SliceValues(3));
  AddFile("IM3", Encode(With(Slice(6, 3), {{"SOPInstanceUID", "1.1"}})).substr(0, 1000));
  EXPECT_THAT(Verdict(), HasSubstr("damaged"));
}

TEST_F(DicomUploads, TwoPatientsOrModalitiesMakeNoVolume) {
  AddSlices(2);
  for (const char* tag : {"PatientID", "Modality"}) {
    Add(With(Slice(4, 2), {{tag, "OT"}}));
    EXPECT_THAT(Verdict(), HasSubstr("differ in patient or modality")) << tag;
    files_.pop_back();
  }
}

TEST_F(DicomUploads, NothingFromAFileIsLoggedOrQuoted) {
  AddSlices(2, {{"SeriesInstanceUID", "1.Jane"}});
  AddFile("Jane.dcm", Encode(Slice(4, 2)).substr(0, 1000));
  testing::internal::CaptureStderr();
  EXPECT_THAT(Verdict(), AllOf(HasSubstr("1.????"), Not(HasSubstr("Jane"))));
  EXPECT_EQ(testing::internal::GetCapturedStderr(), "");
}

TEST_F(DicomUploads, ZipsAreUnpackedInsideScratchWhateverTheirNames) {
  const std::filesystem::path outside = folder_ / "outside";
  AddFile(
      "a.zip",
      Zip({{"study/series/0.dcm", Encode(Slice(0, 0))},
           {"__MACOSX/study/series/._0.dcm", std::string("\0\5\26\7", 4)},
           {"DICOMDIR", Encode({{{"SOPClassUID", "1.2.840.10008.1.3.10"}, {"PatientID", "A"}}})},
           {"viewer.jar", Zip({{"a", "b"}})}}));
  AddFile("b.zip", Zip({{"../outside", Encode(Slice(2, 1))}, {outside, Encode(Slice(4, 2))}}));
  EXPECT_TRUE(LooksLikeDicom(files_));
  EXPECT_EQ(Tally(Upload().skipped()),
            "not DICOM (1), zip within a zip (1), DICOM without an image (1)");
  EXPECT_EQ(Values(), SliceValues(3));
  EXPECT_FALSE(std::filesystem::exists(outside));
}

TEST_F(DicomUploads, ZipsStopAtTheLimits) {
  AddFile("a.zip", Zip({{"a", std::string(3 << 20, 'a')}, {"b", "b"}}));
  limits_ = {.expanded_bytes = 2 << 20};
  EXPECT_THAT(Verdict(), HasSubstr("more than 2097152 bytes"));
  EXPECT_FALSE(std::filesystem::exists(folder_ / "scratch"));
  limits_ = {.files = 1};
  EXPECT_THAT(Verdict(), HasSubstr("more than 1 files"));
}

TEST_F(DicomUploads, ADamagedZipIsRefused) {
  const std::string whole = Zip({{"0", Encode(Slice(0, 0))}, {"1", Encode(Slice(2, 1))}});
  std::string altered = whole;
  altered[1500] ^= 1;
  for (const std::string& zip : {whole.substr(0, whole.size() - 30), altered}) {
    files_.clear();
    AddFile("a.zip", zip);
    EXPECT_THAT(Verdict(), HasSubstr("the zip is damaged"));
  }
}

TEST_F(DicomUploads, ReadingHeadersCanBeCancelled) {
  AddSlices(2);
  const Progress cancel([](double) { throw Cancelled(); });
  EXPECT_THROW(DicomUpload(files_, folder_.path(), {}, cancel), Cancelled);
}

}  // namespace
}  // namespace tomoseg
