#include "server/worker/label_settings.h"

#include <fmt/format.h>

#include <set>

#include "base/error.h"

namespace tomoseg {
namespace {

constexpr int64_t kCleanupBytesPerVoxel = 8;

Region RegionOf(const v1::LabelOptions& options, const Shape& shape) {
  Region region = Region::Of(shape);
  std::set<int> axes;
  for (const v1::Range& range : options.region()) {
    if (range.axis() == v1::AXIS_T || !axes.insert(range.axis()).second) {
      throw Refusal("a region has at most one range for each axis of space");
    }
    region.begin[range.axis()] = range.begin();
    if (range.has_end()) region.end[range.axis()] = range.end();
  }
  return region;
}

std::vector<Label> ToLabels(const google::protobuf::RepeatedField<uint32_t>& numbers) {
  for (const uint32_t number : numbers) {
    if (number == 0 || number >= kLabelCount) {
      throw Refusal(
          fmt::format("--only and --ignore take labels from 1 to 65,535, not {}", number));
    }
  }
  return {numbers.begin(), numbers.end()};
}

}  // namespace

Window::Window(const v1::LabelOptions& options, const VolumeInfo& whole)
    : whole_(whole), region_(RegionOf(options, whole.shape)) {
  if (!options.region().empty()) crop_.emplace(whole, region_);
}

Window::View Window::Cut(const VolumeView& volume) const {
  if (!crop_) return {volume};
  CroppedImage part = crop_->Cut(volume);
  return {part.View(), std::move(part.bytes)};
}

LabelSettings::LabelSettings(const v1::LabelOptions& options, v1::ShapeParameters shapes,
                             const VolumeInfo& image)
    : options_(options),
      shapes_(std::move(shapes)),
      window_(options, image),
      selection_{ToLabels(options.only()), ToLabels(options.ignore())},
      cleanup_{options.smooth(), options.remove_islands(), options.fill_holes()} {
  CheckCleanupOptions(cleanup_);
  CheckShapeOptions(Shapes());
}

ShapeOptions LabelSettings::Shapes(ShapeOptions defaults) const {
  if (shapes_.has_k()) defaults.k = shapes_.k();
  if (shapes_.has_alpha()) defaults.alpha = shapes_.alpha();
  if (shapes_.has_radius_mm()) defaults.radius_mm = shapes_.radius_mm();
  return defaults;
}

MemoryNeed LabelSettings::Around(MemoryNeed method) const {
  const VolumeInfo part = window_.info();
  if (cleans()) {
    const int64_t bytes = part.Bytes() + part.shape.Count() * kCleanupBytesPerVoxel;
    method = Max(method, {bytes, bytes, 0});
  }
  if (window_.is_whole()) return method;
  // The image's own pages that were cut from, and the labels that the result is pasted into.
  return method.WithHost(part.Bytes() + window_.whole().shape.Count() * int64_t{sizeof(Label)});
}

void LabelSettings::Describe(v1::Parameters& parameters) const {
  if (options_.ByteSizeLong() > 0) *parameters.mutable_label_options() = options_;
}

}  // namespace tomoseg
