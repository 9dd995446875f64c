#include "engine/ops/preview.h"

#include <gtest/gtest.h>

#include "engine/ops/text.h"
#include "tests/support/scans.h"

#include "engine/core/random.h"

namespace tomoseg {
namespace {

constexpr Shape kShape{{20, 20, 20, 1}};
/// The height of the views with their margins.
constexpr int kViewsPixels = 544;

/// A cube at the patient's left, back and head.
Picture PreviewOf(const Affine& to_patient, const PreviewCaption& caption = {}) {
  const auto labels = Generate<Label>(kShape,
                                      [&](const Point& at) {
                                        const Vec3 mm = to_patient(ToVec3(at));
                                        return mm.x > 12 && mm.y > 12 && mm.z > 12;
                                      },
                                      {to_patient});
  const auto image = Volume<uint8_t>::Zeros(kShape, {to_patient});
  return DrawPreview(image.View(), {}, labels.View(), CountLabels(labels.View()), caption);
}

TEST(LabelCensusTest, EqualsCountingEachVoxel) {
  auto labels = Volume<Label>::Zeros({{53, 7, 6, 3}});
  LabelCensus expected;
  for (int axis = 0; axis < kMaxAxes; ++axis) expected.by_slice[axis].resize(labels.shape[axis]);
  Label label = 0;
  for (int64_t i = 0; i < labels.shape.Count(); ++i) {
    if (RandomBits(1, i) % 12 == 0) label = RandomBits(2, i) % 4 * 21'845;
    labels.voxels[i] = label;
    if (label == 0) continue;
    ++expected.by_label[label];
    const Point at = labels.shape.At(i);
    for (int axis = 0; axis < kMaxAxes; ++axis) ++expected.by_slice[axis][at[axis]];
  }
  const LabelCensus census = CountLabels(labels.View());
  EXPECT_EQ(census.by_label, expected.by_label);
  EXPECT_EQ(census.by_slice, expected.by_slice);
}

TEST(PreviewTest, ShowsThePatientAsRadiologistsDoHoweverTheArrayLies) {
  const Picture picture = PreviewOf({});
  const auto is_red = [&](int panel, double across, double down) {
    const auto x = static_cast<int>((panel + across) * picture.width / 3);
    const Rgb pixel = picture.pixels[static_cast<int>(down * kViewsPixels) * picture.width + x];
    return pixel[0] > 2 * pixel[1];
  };
  EXPECT_TRUE(is_red(0, 0.85, 0.85));
  EXPECT_TRUE(is_red(1, 0.85, 0.15));
  EXPECT_TRUE(is_red(2, 0.85, 0.15));
  EXPECT_FALSE(is_red(1, 0.85, 0.85));
  EXPECT_EQ(PreviewOf({{Vec3{0, 0, -1}, Vec3{-1, 0, 0}, Vec3{0, 1, 0}}, {19, 0, 19}}).pixels,
            picture.pixels);
}

/// Whether `text` stands somewhere below the views, in any colour.
bool Shows(const Picture& picture, std::string_view text) {
  Picture wanted{TextWidth(text), 2 * kTextLinePixels};
  wanted.pixels.resize(static_cast<size_t>(wanted.width) * wanted.height);
  DrawText(wanted, 0, 0, text, {1, 1, 1});
  const auto is_at = [&](int left, int top) {
    for (int i = 0; i < std::ssize(wanted.pixels); ++i) {
      const Rgb pixel =
          picture.pixels[(top + i / wanted.width) * picture.width + left + i % wanted.width];
      if ((pixel != kBackdropColour) != (wanted.pixels[i][0] == 1)) return false;
    }
    return true;
  };
  for (int top = kViewsPixels; top + wanted.height <= picture.height; ++top) {
    for (int left = 0; left + wanted.width <= picture.width; ++left) {
      if (is_at(left, top)) return true;
    }
  }
  return false;
}

TEST(PreviewTest, TheCaptionHasTheLegendAndTheSentences) {
  const Picture picture = PreviewOf({}, {.names = {{1, "liver"}},
                                         .estimated_dice = {{1, 0.914}},
                                         .warnings = {"a gap"},
                                         .lines = {"Label z:4 next"}});
  for (const char* text : {"liver: 0.91", "Warning: a gap", "Label z:4 next"}) {
    EXPECT_TRUE(Shows(picture, text)) << text;
  }
  EXPECT_FALSE(Shows(picture, "liver: 0.92"));
  EXPECT_GT(std::count(picture.pixels.begin() + int64_t{kViewsPixels} * picture.width,
                       picture.pixels.end(), LabelColour(1)),
            100);
}

TEST(PreviewTest, MarksSlicesWhereTheViewsShowThem) {
  const Picture picture =
      PreviewOf({}, {.seeded_slices = {{2, 0, 15}}, .suggested_slices = {{2, 0, 2}}});
  // The head is up: in the margin to the right of the sagittal view, z counts from the bottom.
  const auto at_slice = [&](int z) {
    const auto y = static_cast<int>(16 + (19.5 - z) / 20 * 512);
    return picture.pixels[(y + 1) * picture.width - 13];
  };
  for (int z = 0; z < 20; ++z) {
    EXPECT_EQ(at_slice(z), z == 15 ? kSeededColour : z == 2 ? kSuggestedColour : kBackdropColour);
  }
}

TEST(PreviewTest, ThousandsOfLabelsAndWarningsLeaveItSmallAndShowTheWorst) {
  const auto labels = Generate<Label>(kShape, [](const Point& at) { return kShape.Index(at); });
  const Picture picture =
      DrawPreview(labels.View(), {}, labels.View(), CountLabels(labels.View()),
                  {.estimated_dice = {{7000, 0.25}}, .warnings = {500, "a gap"}});
  EXPECT_LT(picture.height, 2 * kViewsPixels);
  EXPECT_TRUE(Shows(picture, "7000: 0.25"));
  EXPECT_TRUE(Shows(picture, "and 495 more"));
}

TEST(TextTest, DrawsTheLetterT) {
  Picture picture{8, 8, std::vector<Rgb>(64)};
  DrawText(picture, 1, 1, "T", {1, 1, 1}, 1);
  std::string rows;
  for (const Rgb pixel : picture.pixels) rows += pixel[0] == 1 ? '#' : '.';
  EXPECT_EQ(rows.substr(0, 24),
            "........"
            ".#####.."
            "...#....");
  EXPECT_EQ(rows.substr(56), "...#....");
}

TEST(TextTest, TakesAnyBytesAtAnyPlaceAndWrapsAtSpaces) {
  std::string bytes;
  for (int byte = 0; byte < 256; ++byte) bytes += static_cast<char>(byte);
  Picture picture{40, 10, std::vector<Rgb>(400)};
  DrawText(picture, -900, -3, bytes, {1, 1, 1});
  EXPECT_GT(std::ranges::count(picture.pixels, Rgb{1, 1, 1}), 0);
  EXPECT_EQ(TextWidth("Lösel"), TextWidth("L?sel"));
  EXPECT_EQ(WrapText("one two unbreakable a", TextWidth("one two")),
            (std::vector<std::string>{"one two", "unbreakable", "a"}));
}

TEST(TypicalRangeTest, IgnoresPaddingAndHotVoxels) {
  auto image = Generate<float>(Shape{{100, 100, 100, 1}}, [](const Point& at) {
    return at[0] < 90 ? -3024 : 100 * NoiseAt(at);
  });
  for (const int64_t index : {99, 599, 999'999}) image.voxels[index] = 1e9;
  const GreyRange range = TypicalRange(image.View());
  EXPECT_NEAR(range.low, 0.1, 0.2);
  EXPECT_NEAR(range.high, 99.9, 0.2);
}

TEST(TypicalRangeTest, IsNeverEmpty) {
  auto image = Volume<uint8_t>::Zeros(kShape);
  EXPECT_EQ(TypicalRange(image.View()).high, 1);
  std::fill_n(image.voxels.begin(), 100, 7);
  EXPECT_EQ(TypicalRange(image.View()).low, 0);
  EXPECT_EQ(TypicalRange(image.View()).high, 7);
}

}  // namespace
}  // namespace tomoseg
