#include "engine/vertebra/picture.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "engine/ops/region.h"
#include "engine/ops/resample.h"
#include "engine/ops/text.h"

namespace tomoseg {
namespace {

constexpr int kLeft = 0, kBack = 1;  // Axes of patient space.
/// How far the views reach beyond the outermost bodies.
constexpr Vec3 kSurroundMm = {60, 75, 40};
constexpr double kPixelsAlongSpine = 900, kMostPixels = 4000;
/// The lower bound keeps the names of cervical vertebrae apart.
constexpr double kLeastPixelsPerMm = 1.5, kMostPixelsPerMm = 4;
constexpr int kMarginPixels = 12, kLeastWidthPixels = 768;
constexpr Rgb kLetterColour = {255, 255, 255};

/// The scan and its labels at any place in the patient.
class Scan {
 public:
  Scan(const VolumeView& ct, GreyRange window, const VolumeView& labels)
      : ct_(ct), labels_(labels), window_(window), to_index_(ct.geometry.to_patient.Inverse()) {}

  Label LabelAt(Vec3 at_mm) const {
    const Point voxel = Nearest(to_index_(at_mm));
    if (!labels_.shape.Contains(voxel)) return 0;
    return static_cast<const Label*>(labels_.data)[labels_.shape.Index(voxel)];
  }

  /// From 0 to 255.
  double GreyAt(Vec3 at_mm) const {
    const double hu = Trilinear(ct_.shape, to_index_(at_mm), window_.low,
                                [&](int64_t index) { return ct_.Value(index); });
    return 255 * std::clamp((hu - window_.low) / (window_.high - window_.low), 0.0, 1.0);
  }

 private:
  const VolumeView& ct_;
  const VolumeView& labels_;
  GreyRange window_;
  Affine to_index_;
};

/// The arch draws a centroid back to about the body's rear wall, so the body's centre is halfway
/// from there to its front.
Vec3 BodyCentreMm(const Scan& scan, const VertebraMark& vertebra) {
  constexpr int kDeepestBodyMm = 60;
  double front_mm = 0;
  for (int mm = 1; mm <= kDeepestBodyMm; ++mm) {
    if (scan.LabelAt(vertebra.centroid_mm - Vec3{0, 1, 0} * mm) == vertebra.label) front_mm = mm;
  }
  return vertebra.centroid_mm - Vec3{0, front_mm / 2, 0};
}

/// The point at a height on the line through `points_mm`, which ascend. It goes on straight up and
/// down from its ends.
Vec3 PointAt(std::span<const Vec3> points_mm, double z_mm) {
  const auto above = std::ranges::upper_bound(points_mm, z_mm, {}, &Vec3::z);
  if (above == points_mm.begin()) return {above->x, above->y, z_mm};
  const Vec3 below = above[-1];
  if (above == points_mm.end()) return {below.x, below.y, z_mm};
  return below + (*above - below) * ((z_mm - below.z) / (above->z - below.z));
}

/// Where the two views lie in the patient.
struct Framing {
  std::vector<Vec3> line_mm;
  Bounds bounds_mm;
  double pixels_per_mm = 0;

  int Pixels(int axis) const {
    return static_cast<int>(
        std::ceil((bounds_mm.high[axis] - bounds_mm.low[axis]) * pixels_per_mm));
  }
  int RowAt(double z_mm) const {
    return static_cast<int>((bounds_mm.high.z - z_mm) * pixels_per_mm);
  }
};

Framing Frame(const VolumeInfo& ct, std::vector<Vec3> centres_mm) {
  const Bounds scan_mm = Region::Of(ct.shape).bounds().Mapped(ct.geometry.to_patient);
  Framing framing{std::move(centres_mm)};
  std::ranges::sort(framing.line_mm, {}, &Vec3::z);
  for (const Vec3& centre_mm : framing.line_mm) framing.bounds_mm.Include(centre_mm);
  framing.bounds_mm = framing.bounds_mm.Grown(kSurroundMm).Within(scan_mm);
  if (framing.line_mm.empty()) framing = {{(scan_mm.low + scan_mm.high) * 0.5}, scan_mm};
  const Vec3 size_mm = framing.bounds_mm.high - framing.bounds_mm.low;
  const double longest_mm = std::max({size_mm.x, size_mm.y, size_mm.z});
  framing.pixels_per_mm =
      std::min(std::clamp(kPixelsAlongSpine / longest_mm, kLeastPixelsPerMm, kMostPixelsPerMm),
               kMostPixels / longest_mm);
  return framing;
}

/// The surface that the line sweeps along `across`, with its top left corner at (left, margin).
void DrawView(const Scan& scan, const Framing& framing, int across, int left, Picture& picture) {
  const auto place_mm = [&](int x, int y) {
    Vec3 at_mm =
        PointAt(framing.line_mm, framing.bounds_mm.high.z - (y + 0.5) / framing.pixels_per_mm);
    at_mm[across] = framing.bounds_mm.low[across] + (x + 0.5) / framing.pixels_per_mm;
    return at_mm;
  };
  const int width = framing.Pixels(across);
  for (int y = 0; y < framing.Pixels(2); ++y) {
    for (int x = 0; x < width; ++x) {
      const Label label = scan.LabelAt(place_mm(x, y));
      const auto differs = [&](int dx, int dy) {
        return scan.LabelAt(place_mm(x + dx, y + dy)) != label;
      };
      double opacity = 0;
      if (label != 0) {
        opacity = differs(-1, 0) || differs(1, 0) || differs(0, -1) || differs(0, 1) ? 1 : 0.25;
      }
      const double grey = scan.GreyAt(place_mm(x, y));
      const Rgb colour = label != 0 ? LabelColour(label) : Rgb{};
      Rgb& pixel =
          picture.pixels[static_cast<size_t>(kMarginPixels + y) * picture.width + left + x];
      for (int channel = 0; channel < 3; ++channel) {
        pixel[channel] = static_cast<uint8_t>(grey * (1 - opacity) + colour[channel] * opacity);
      }
    }
  }
  const std::string_view first = across == kLeft ? "R" : "A", last = across == kLeft ? "L" : "P";
  DrawText(picture, left + 4, kMarginPixels + 4, first, kLetterColour);
  DrawText(picture, left + width - TextWidth(last) - 4, kMarginPixels + 4, last, kLetterColour);
}

}  // namespace

Picture DrawSpine(const VolumeView& ct, GreyRange window, const VolumeView& labels,
                  std::span<const VertebraMark> vertebrae, const PreviewCaption& caption) {
  const Scan scan(ct, window, labels);
  std::vector<Vec3> centres_mm;
  int name_pixels = 0;
  for (const VertebraMark& vertebra : vertebrae) {
    centres_mm.push_back(BodyCentreMm(scan, vertebra));
    name_pixels = std::max(name_pixels, TextWidth(vertebra.name) + kMarginPixels);
  }
  const Framing framing = Frame(ct, std::move(centres_mm));

  // The names stand between the views.
  const int names_left = framing.Pixels(kBack) + 2 * kMarginPixels;
  const int front_left = names_left + name_pixels;
  Picture picture{std::max(front_left + framing.Pixels(kLeft) + kMarginPixels, kLeastWidthPixels),
                  framing.Pixels(2) + 2 * kMarginPixels};
  picture.pixels.assign(static_cast<size_t>(picture.width) * picture.height, kBackdropColour);
  DrawView(scan, framing, kBack, kMarginPixels, picture);
  DrawView(scan, framing, kLeft, front_left, picture);
  for (const VertebraMark& vertebra : vertebrae) {
    const int middle = kMarginPixels + framing.RowAt(vertebra.centroid_mm.z);
    Rgb colour = LabelColour(vertebra.label);
    for (uint8_t& channel : colour) channel += (255 - channel) / 3;  // Pure blue is hard to read.
    DrawText(picture, names_left, middle - kTextLinePixels, vertebra.name, colour);
  }

  const Picture text = DrawCaption(caption, {}, picture.width);
  picture.height += text.height;
  picture.pixels.insert(picture.pixels.end(), text.pixels.begin(), text.pixels.end());
  return picture;
}

}  // namespace tomoseg
