#include "engine/io/slicer.h"

#include <fmt/format.h>

#include <cmath>
#include <cstring>
#include <set>

#include "base/error.h"
#include "engine/io/grid.h"
#include "engine/io/label_body.h"
#include "engine/io/legend_text.h"

namespace tomoseg {
namespace {

constexpr std::string_view kExtra = "slicer.";
/// The segment's place in Slicer's list, which need not follow the labels.
constexpr std::string_view kPositionExtra = "slicer_list.position";
/// Slicer needs a whole placement. This field says how much of it is a placeholder.
constexpr std::string_view kUnknownField = "tomoseg_unknown";

[[noreturn]] void RefuseSegments() {
  throw Refusal(
      "the Slicer segmentation is damaged: a segment's layer or label value is impossible");
}

/// The fields of each segment, by its number and without the prefix "SegmentN_".
std::map<int64_t, Fields> FieldsOfSegments(const Fields& fields) {
  constexpr std::string_view kPrefix = "Segment";
  std::map<int64_t, Fields> segments;
  for (const auto& [key, value] : fields) {
    const size_t bar = key.find('_');
    if (!key.starts_with(kPrefix) || bar == std::string::npos) continue;
    if (const auto number = ParseInteger(key.substr(kPrefix.size(), bar - kPrefix.size()))) {
      segments[*number][key.substr(bar + 1)] = value;
    }
  }
  return segments;
}

std::vector<SlicerSegment> SegmentsOf(const NrrdHeader& header) {
  std::vector<SlicerSegment> segments;
  std::set<std::pair<int64_t, std::optional<Label>>> places;
  for (const auto& [number, fields] : FieldsOfSegments(header.fields)) {
    if (ValueOf(fields, "LabelValue") == "0") continue;  // Scripts sometimes name the background.
    SlicerSegment segment{.layer = fields.contains("LabelValue") ? 0 : number};
    for (const auto& [key, value] : fields) {
      if (key == "Name") {
        segment.style.name = value;
      } else if (key == "Color") {
        segment.style.colour = ParseColour(value);
      } else if (key == "Layer") {
        segment.layer = ParseInteger(value).value_or(-1);
      } else if (key == "LabelValue") {
        const int64_t label = ParseInteger(value).value_or(0);
        if (label < 1 || label >= kLabelCount) RefuseSegments();
        segment.value = label;
      } else if (key != "Extent") {
        segment.style.extras[std::string(kExtra) + key] = value;
      }
    }
    segment.style.extras.emplace(kPositionExtra, std::to_string(segments.size()));
    if (segment.layer < 0 || segment.layer >= header.stored_channels ||
        !places.emplace(segment.layer, segment.value).second) {
      RefuseSegments();
    }
    segments.push_back(std::move(segment));
  }
  return segments;
}

/// The index in the image of the segmentation's first voxel, if it was cropped from one of that
/// size.
std::optional<Point> OffsetInImage(const NrrdHeader& header, const Shape& image) {
  constexpr std::string_view kReference = "Reference image geometry|";
  const std::string_view parameters = ValueOf(header.fields, "Segmentation_ConversionParameters");
  const size_t at = parameters.find(kReference);
  // A matrix from indices to RAS by rows, then the first and last index along each axis.
  const std::vector<double> m =
      ParseNumbers(at != std::string_view::npos ? parameters.substr(at + kReference.size()) : "");
  const Shape& shape = header.info.shape;
  Vec3 offset;
  if (m.size() == 22) {
    const Affine reference = {
        {Vec3{m[0], m[4], m[8]}, Vec3{m[1], m[5], m[9]}, Vec3{m[2], m[6], m[10]}},
        {m[3], m[7], m[11]}};
    const Affine to_image = FlipLpsRas(reference).Inverse() * header.info.geometry.to_patient;
    for (size_t axis = 0; axis < 3; ++axis) {
      const double drift = Norm(to_image.steps[axis] - Affine().steps[axis]) * shape[axis];
      if (!(drift < 0.1) || m[17 + 2 * axis] - m[16 + 2 * axis] + 1 != image[axis]) return {};
      offset[axis] = to_image.origin[axis] - m[16 + 2 * axis];
    }
  } else {
    const std::vector<double> stated =
        ParseNumbers(ValueOf(header.fields, "Segmentation_ReferenceImageExtentOffset"));
    if (stated.size() == 3) offset = {stated[0], stated[1], stated[2]};
    if (offset == Vec3{}) return {};  // As it is in files that were never cropped.
  }
  Point first{};
  for (int axis = 0; axis < 3; ++axis) {
    const double whole = std::round(offset[axis]);
    const bool fits = whole >= 0 && whole + shape[axis] <= image[axis];
    if (!fits || std::abs(offset[axis] - whole) > 0.1) return {};
    first[axis] = whole;
  }
  return first;
}

/// A volume amid zeros, in a larger one that lies where it does.
class Uncropped final : public VolumeSource {
 public:
  Uncropped(std::unique_ptr<VolumeSource> crop, const Point& first, const Shape& whole)
      : crop_(std::move(crop)), first_(first), info_(crop_->info()) {
    info_.shape.size = {whole[0], whole[1], whole[2], 1};
    info_.geometry.to_patient.origin = info_.geometry.to_patient(ToVec3(first) * -1);
  }

  const VolumeInfo& info() const override { return info_; }
  Legend legend() const override { return crop_->legend(); }
  std::vector<std::string> notes() const override { return crop_->notes(); }

  void Read(std::span<std::byte> slab) override {
    const Shape& crop = crop_->info().shape;
    const int64_t width = BytesPer(info_.type);
    const int64_t row_bytes = crop[0] * width;
    std::ranges::fill(slab, std::byte{0});
    std::vector<std::byte> plane(row_bytes * crop[1]);
    for (; !slab.empty(); slab = slab.subspan(info_.shape.Stride(2) * width), ++z_) {
      if (z_ < first_[2] || z_ >= first_[2] + crop[2]) continue;
      crop_->Read(plane);
      for (int64_t y = 0; y < crop[1]; ++y) {
        std::memcpy(&slab[info_.shape.Index({first_[0], first_[1] + y, 0, 0}) * width],
                    &plane[y * row_bytes], row_bytes);
      }
    }
  }

 private:
  std::unique_ptr<VolumeSource> crop_;
  Point first_;
  VolumeInfo info_;
  int64_t z_ = 0;
};

Fields FieldsOf(Label label, const LabelStyle& style, const Shape& shape) {
  constexpr std::string_view kKeyCharacters =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_.";
  const std::string id = fmt::format("Segment_{}", label);
  Fields fields = {{"ID", id},
                   {"NameAutoGenerated", style.name.empty() ? "1" : "0"},
                   {"ColorAutoGenerated", style.colour ? "0" : "1"}};
  for (const auto& [key, value] : style.extras) {
    if (key.starts_with(kExtra) && key.find_first_not_of(kKeyCharacters) == std::string::npos) {
      fields[key.substr(kExtra.size())] = value;
    }
  }
  fields["Name"] = style.name.empty() ? id : style.name;
  fields["Color"] = FractionsOf(ColourOf(label, style));
  fields["LabelValue"] = std::to_string(label);
  fields["Layer"] = std::to_string(0);
  fields["Extent"] = fmt::format("0 {} 0 {} 0 {}", shape[0] - 1, shape[1] - 1, shape[2] - 1);
  return fields;
}

class SegmentationWriter final : public LabelBodyWriter {
 public:
  SegmentationWriter(const std::filesystem::path& path, const Content& content)
      : LabelBodyWriter(path, content, Compression::kGzip) {}

 private:
  std::string HeaderOf(const VolumeInfo& info, const Legend& legend, int64_t) const override {
    Fields fields = {{"Segmentation_ContainedRepresentationNames", "Binary labelmap|"},
                     {"Segmentation_MasterRepresentation", "Binary labelmap"},
                     {"Segmentation_ReferenceImageExtentOffset", "0 0 0"}};
    std::set<std::pair<int64_t, Label>> order;
    for (const auto& [label, style] : legend) {
      const auto found = style.extras.find(std::string(kPositionExtra));
      const auto position = ParseInteger(found != style.extras.end() ? found->second : "");
      if (label != 0) order.emplace(position.value_or(kLabelCount), label);
    }
    std::set<std::string> ids;
    for (const auto& [position, label] : order) {
      const size_t number = ids.size();
      Fields own = FieldsOf(label, legend.at(label), info.shape);
      while (!ids.insert(own["ID"]).second) own["ID"] += fmt::format("_{}", label);
      for (const auto& [key, value] : own) fields[fmt::format("Segment{}_{}", number, key)] = value;
    }

    VolumeInfo placed = info;
    placed.geometry.known = Geometry::Known::kPlacement;
    placed.geometry.declared_axes = 3;
    if (info.geometry.known != Geometry::Known::kPlacement) {
      const bool has_spacing = info.geometry.known == Geometry::Known::kSpacing;
      fields.emplace(kUnknownField, has_spacing ? "orientation" : "spacing");
    }
    return NrrdHeaderOf(placed, fields);
  }
};

bool IsSegmentation(const Content& content) {
  return content.labels && content.info.shape[kTimeAxis] == 1;
}

Fit FitSlicer(const Content& content) {
  if (IsSegmentation(content)) return {LabelTypeFor(content.info.type)};
  Fit fit = kNrrdWriter.fit(content);
  if (content.labels) {
    fit.notes.emplace_back("a Slicer segmentation has no time axis: the output is a plain NRRD");
  }
  return fit;
}

std::unique_ptr<FormatWriter> CreateSlicer(const std::filesystem::path& path,
                                           const Content& content) {
  return IsSegmentation(content) ? Create<SegmentationWriter>(path, content)
                                 : kNrrdWriter.create(path, content);
}

}  // namespace

const Writer kSlicerWriter = {FitSlicer, CreateSlicer};

bool IsSlicerSegmentation(const NrrdHeader& header) {
  return header.fields.contains("Segmentation_ContainedRepresentationNames") ||
         !FieldsOfSegments(header.fields).empty();
}

std::unique_ptr<VolumeSource> OpenSlicerSegmentation(NrrdHeader header,
                                                     std::span<const InputFile> files,
                                                     const ReadOptions& options) {
  for (const char* key :
       {"Segmentation_MasterRepresentation", "Segmentation_SourceRepresentation"}) {
    if (ValueOf(header.fields, key).starts_with("Fractional")) {
      throw Refusal("the segmentation is a fractional labelmap: save it as a binary labelmap");
    }
  }
  if (options.channel.value_or(0) > 0 || header.axes_within_channel != 0) {
    throw Refusal("a segmentation's layers must be its first axis, and are chosen with --segments");
  }
  const std::string_view unknown = ValueOf(header.fields, kUnknownField);
  if (unknown == "spacing") header.info.geometry.known = Geometry::Known::kNothing;
  if (unknown == "orientation") header.info.geometry.known = Geometry::Known::kSpacing;

  std::unique_ptr<ByteSource> voxels = OpenVoxels(header, files);
  const std::vector<SlicerSegment> segments = SegmentsOf(header);
  std::unique_ptr<VolumeSource> source;
  if (header.stored_channels == 1 && options.segments.empty() &&
      std::ranges::all_of(segments, [](const SlicerSegment& s) { return s.value.has_value(); })) {
    for (const SlicerSegment& segment : segments) header.legend[*segment.value] = segment.style;
    source = OpenStored(header, std::move(voxels), options);
  } else {
    source = MergeLayers(header, std::move(voxels), segments, options.segments);
  }
  if (!options.drawn_on || header.info.shape[kTimeAxis] > 1) return source;
  const std::optional<Point> first = OffsetInImage(header, *options.drawn_on);
  if (!first) return source;
  return std::make_unique<Uncropped>(std::move(source), *first, *options.drawn_on);
}

}  // namespace tomoseg
