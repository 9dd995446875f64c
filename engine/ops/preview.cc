#include "engine/ops/preview.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "engine/ops/text.h"

namespace tomoseg {
namespace {

constexpr int kPanelPixels = 512;
constexpr int kMarginPixels = 16;
/// Leaves room for a caption under a narrow image.
constexpr int kLeastWidthPixels = kPanelPixels + 2 * kMarginPixels;

/// An axis of the image as it runs across or down a panel.
struct Direction {
  int axis;
  bool reversed;
};

/// The image's axes that run nearest to the patient's left, back and feet. An image that does not
/// say how it lies is shown in index order.
std::array<Direction, 3> DisplayAxes(const Geometry& geometry) {
  if (geometry.known != Geometry::Known::kPlacement) return {{{0, false}, {1, false}, {2, false}}};
  const auto along = [&](int axis, int patient_axis) {
    return geometry.to_patient.steps[axis][patient_axis] / geometry.SpacingMm(axis);
  };
  std::array order = {0, 1, 2};
  std::array best = order;
  const auto fit = [&](const std::array<int, 3>& axes) {
    return std::abs(along(axes[0], 0) * along(axes[1], 1) * along(axes[2], 2));
  };
  while (std::ranges::next_permutation(order).found) {
    if (fit(order) > fit(best)) best = order;
  }
  return {{{best[0], along(best[0], 0) < 0},
           {best[1], along(best[1], 1) < 0},
           {best[2], along(best[2], 2) > 0}}};
}

/// The slice that halves the labelled voxels, unless it is nearly empty; then the fullest.
int64_t TellingSlice(const std::vector<int64_t>& counts) {
  std::vector<int64_t> up_to(counts.size());
  std::inclusive_scan(counts.begin(), counts.end(), up_to.begin());
  if (up_to.back() == 0) return counts.size() / 2;
  const int64_t middle = std::ranges::upper_bound(up_to, up_to.back() / 2) - up_to.begin();
  const auto fullest = std::ranges::max_element(counts);
  return counts[middle] * 3 >= *fullest ? middle : fullest - counts.begin();
}

struct Panel {
  Direction across;
  Direction down;
  int width;
  int height;
  /// In the picture.
  int left = 0;
  int top = 0;

  /// The voxel under a pixel, in the plane through `at`.
  int64_t VoxelAt(const Shape& shape, Point at, int x, int y) const {
    const auto place = [&](Direction direction, int pixel, int pixels) {
      const int64_t size = shape[direction.axis];
      const int64_t index =
          (2 * std::clamp(pixel, 0, pixels - 1) + 1) * size / (int64_t{2} * pixels);
      at[direction.axis] = direction.reversed ? size - 1 - index : index;
    };
    place(across, x, width);
    place(down, y, height);
    return shape.Index(at);
  }
};

std::vector<Panel> LayOut(const VolumeInfo& image) {
  const auto extent = [&](int axis) { return image.shape[axis] * image.geometry.SpacingMm(axis); };
  double longest = 0;
  for (int axis = 0; axis < 3; ++axis) {
    if (image.shape[axis] > 1 || axis == 0) longest = std::max(longest, extent(axis));
  }
  const auto pixels = [&](Direction direction) {
    return static_cast<int>(
        std::clamp<double>(extent(direction.axis) / longest * kPanelPixels, 16, kPanelPixels));
  };
  const auto [left, back, feet] = DisplayAxes(image.geometry);
  std::vector<Panel> panels;
  for (const auto& [across, down] : {std::pair{left, back}, {left, feet}, {back, feet}}) {
    panels.push_back({across, down, pixels(across), pixels(down)});
  }
  const auto is_line = [&](const Panel& panel) {
    return image.shape[panel.across.axis] == 1 || image.shape[panel.down.axis] == 1;
  };
  if (!std::ranges::all_of(panels, is_line)) std::erase_if(panels, is_line);
  return panels;
}

/// The plane of `panel` through `centre`, with its labels in colour.
void DrawView(Picture& picture, const Panel& panel, const VolumeView& image, GreyRange window,
              const Label* label_of, const PreviewCaption& caption, const Point& centre) {
  const auto voxel = [&](int x, int y) { return panel.VoxelAt(image.shape, centre, x, y); };
  for (int y = 0; y < panel.height; ++y) {
    for (int x = 0; x < panel.width; ++x) {
      const int64_t index = voxel(x, y);
      const double grey =
          std::clamp((image.Value(index) - window.low) / (window.high - window.low), 0.0, 1.0);
      Rgb& pixel =
          picture.pixels[static_cast<size_t>(panel.top + y) * picture.width + panel.left + x];
      pixel.fill(255 * grey);
      const Label label = label_of[index];
      if (label == 0) continue;
      const bool is_border =
          label_of[voxel(x - 1, y)] != label || label_of[voxel(x + 1, y)] != label ||
          label_of[voxel(x, y - 1)] != label || label_of[voxel(x, y + 1)] != label;
      const double opacity = is_border ? 1 : 0.4;
      const Rgb colour = caption.ColourOf(label);
      for (int channel = 0; channel < 3; ++channel) {
        pixel[channel] = pixel[channel] * (1 - opacity) + colour[channel] * opacity;
      }
    }
  }
}

/// Ticks in the margins at both ends of the line where `slice` cuts the panel, if it does.
void MarkSlice(Picture& picture, const Panel& panel, const Shape& shape, const Slice& slice,
               Rgb colour, int thickness) {
  constexpr int kLength = kMarginPixels / 2 - 1;
  const auto offset = [&](Direction direction, int pixels) {
    const int64_t size = shape[slice.axis];
    const int64_t index = direction.reversed ? size - 1 - slice.index : slice.index;
    return static_cast<int>((2 * index + 1) * pixels / (2 * size)) - thickness / 2;
  };
  if (slice.axis == panel.down.axis) {
    const int y = panel.top + offset(panel.down, panel.height);
    for (const int x : {panel.left - kLength, panel.left + panel.width}) {
      FillRectangle(picture, x, y, kLength, thickness, colour);
    }
  } else if (slice.axis == panel.across.axis) {
    const int x = panel.left + offset(panel.across, panel.width);
    for (const int y : {panel.top - kLength, panel.top + panel.height}) {
      FillRectangle(picture, x, y, thickness, kLength, colour);
    }
  }
}

}  // namespace

Picture DrawPreview(const VolumeView& image, GreyRange window, const VolumeView& labels,
                    const LabelCensus& census, const PreviewCaption& caption) {
  std::vector<Panel> panels = LayOut(image);
  Picture picture{.width = kMarginPixels};
  for (Panel& panel : panels) {
    panel.left = picture.width;
    picture.width += panel.width + kMarginPixels;
    picture.height = std::max(picture.height, panel.height + 2 * kMarginPixels);
  }
  picture.width = std::max(picture.width, kLeastWidthPixels);
  picture.pixels.assign(static_cast<size_t>(picture.width) * picture.height, kBackdropColour);

  Point centre{};
  std::ranges::transform(census.by_slice, centre.begin(), TellingSlice);
  for (Panel& panel : panels) {
    panel.top = (picture.height - panel.height) / 2;
    DrawView(picture, panel, image, window, static_cast<const Label*>(labels.data), caption,
             centre);
    const auto mark = [&](const std::vector<Slice>& slices, Rgb colour, int thickness) {
      for (const Slice& slice : slices) {
        if (slice.time != centre[kTimeAxis]) continue;
        MarkSlice(picture, panel, image.shape, slice, colour, thickness);
      }
    };
    mark(caption.seeded_slices, kSeededColour, 2);
    mark(caption.suggested_slices, kSuggestedColour, 6);
  }

  const Picture below = DrawCaption(caption, census, picture.width);
  picture.height += below.height;
  picture.pixels.insert(picture.pixels.end(), below.pixels.begin(), below.pixels.end());
  return picture;
}

}  // namespace tomoseg
