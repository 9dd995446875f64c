#include "engine/dicom/seg_volume.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <set>

#include "base/error.h"

namespace tomoseg {
namespace {

using dicom::SegLayout;

/// The time point of the image that each frame refers to, or nothing unless all refer to `series`.
std::vector<int64_t> ReferredTimes(const dicom::SegFile& file, const SourceSlices& series) {
  std::map<std::pair<std::string, int64_t>, int64_t> time_by_image;
  for (int64_t index = 0; const SourceSlice& slice : series.slices) {
    time_by_image[{slice.sop_instance_uid, slice.frame}] = index++ / series.shape[2];
  }
  std::vector<int64_t> times;
  for (const dicom::SegFrame& frame : file.frames()) {
    const auto found = time_by_image.find({frame.source_uid, frame.source_frame});
    if (found == time_by_image.end()) return {};
    times.push_back(found->second);
  }
  return times;
}

/// The time point that each frame states, or nothing unless all do.
std::vector<int64_t> StatedTimes(const dicom::SegFile& file) {
  std::vector<int64_t> times;
  for (const dicom::Frame& plane : file.planes()) {
    const double index = plane.times[dicom::kTemporalPosition].value_or(0);
    if (index < 1 || index > UINT16_MAX) return {};
    times.push_back(static_cast<int64_t>(index) - 1);
  }
  return times;
}

}  // namespace

SegVolume::SegVolume(const std::filesystem::path& path, std::span<const int> numbers,
                     const SourceSlices* series)
    : path_(path), file_(path) {
  if (series != nullptr && !file_.BelongsTo(*series)) {
    throw Refusal("the SEG was made for another series, in another frame of reference");
  }
  ChooseSegments(numbers);
  if ((series == nullptr || !TryLayout(SegLayout::Of(*series))) &&
      !TryLayout(SegLayout::Recorded(file_.dataset())) &&
      !TryLayout(SegLayout::Around(file_.planes(), file_.format(), file_.spacing_mm(), notes_))) {
    throw Refusal(
        "the SEG's frames are not parallel and evenly spaced: give its series with --reference");
  }
  const std::vector<int64_t> times = PlaceInTime(series);
  for (int64_t frame = 0; frame < std::ssize(places_); ++frame) {
    const int segment = file_.frames()[frame].segment;
    if (segment != 0 && !segments_.contains(segment)) continue;
    std::vector<int64_t>& in_plane = frames_[{times[frame], places_[frame].slice}];
    if (std::ranges::any_of(in_plane, [&](int64_t other) {
          return file_.frames()[other].segment == segment &&
                 places_[other].first == places_[frame].first;
        })) {
      throw Refusal("the SEG repeats a frame at one position, and no time tells the two apart");
    }
    in_plane.push_back(frame);
  }

  const bool fits_byte = std::ranges::max(labels_) <= UINT8_MAX;
  info_ = {layout_.shape, layout_.geometry, fits_byte ? VoxelType::kUint8 : VoxelType::kUint16};
  if (file_.is_fractional()) {
    notes_.emplace_back("the SEG is fractional: a segment holds the voxels of one half and above");
  }
}

void SegVolume::ChooseSegments(std::span<const int> numbers) {
  if (numbers.empty()) segments_ = file_.segments();
  for (const int number : numbers) {
    const auto segment = file_.segments().find(number);
    if (segment == file_.segments().end()) {
      throw Refusal(fmt::format("the SEG has no segment {}; `tomoseg inspect` lists them", number));
    }
    segments_.insert(*segment);
  }
  labels_.assign(kLabelCount, 0);
  for (const auto& [number, segment] : segments_) labels_[number] = segment.label;
}

bool SegVolume::TryLayout(std::optional<SegLayout> layout) {
  if (!layout) return false;
  places_.clear();
  for (const dicom::Frame& plane : file_.planes()) {
    const std::optional<dicom::FramePlace> place = layout->Place(plane, file_.format());
    if (!place) return false;
    places_.push_back(*place);
  }
  layout_ = std::move(*layout);
  return true;
}

std::vector<int64_t> SegVolume::PlaceInTime(const SourceSlices* series) {
  int64_t& time_points = layout_.shape.size[kTimeAxis];
  std::vector<int64_t> times;
  if (time_points > 1 && series != nullptr) times = ReferredTimes(file_, *series);
  if (times.empty()) times = StatedTimes(file_);
  // One of ours has time if its series had. Another that lies in a single time point has none.
  const std::optional<SegLayout> recorded = SegLayout::Recorded(file_.dataset());
  const bool has_time = std::set(times.begin(), times.end()).size() > 1 ||
                        (!times.empty() && recorded && recorded->shape[kTimeAxis] > 1);
  time_points = has_time ? std::max(time_points, std::ranges::max(times) + 1) : 1;
  if (!has_time) times.assign(places_.size(), 0);
  return times;
}

std::vector<uint16_t> SegVolume::Paint(int64_t plane) {
  std::vector<uint16_t> painted(info_.shape.Stride(2));
  const int64_t planes = info_.shape[2];
  const auto frames = frames_.find({plane / planes, layout_.SliceNear(plane % planes)});
  if (frames == frames_.end()) return painted;
  const int64_t columns = file_.format().columns;
  for (const int64_t frame : frames->second) {
    const std::vector<uint16_t> numbers = file_.Decode(frame);
    const dicom::FramePlace& place = places_[frame];
    for (int64_t pixel = 0; pixel < std::ssize(numbers); ++pixel) {
      const uint16_t number = numbers[pixel];
      if (labels_[number] == 0) continue;
      uint16_t& voxel = painted[place.first + pixel % columns * place.column_step +
                                pixel / columns * place.row_step];
      if (voxel != 0 && voxel != number) {
        throw Refusal(fmt::format(
            "segments {} and {} of the SEG overlap, and a voxel has one label: choose segments "
            "that do not with --segments",
            std::min(voxel, number), std::max(voxel, number)));
      }
      voxel = number;
    }
  }
  return painted;
}

Legend SegVolume::legend() const {
  Legend legend;
  for (const auto& [number, segment] : segments_) {
    LabelStyle& style = legend[segment.label] = {segment.name};
    if (segment.colour) style.colour = ToRgb(*segment.colour);
  }
  return legend;
}

void SegVolume::Read(std::span<std::byte> slab) {
  const int64_t plane_bytes = info_.shape.Stride(2) * BytesPer(info_.type);
  for (; !slab.empty(); slab = slab.subspan(plane_bytes)) {
    std::vector<uint16_t> plane = Paint(next_plane_++);
    for (uint16_t& voxel : plane) voxel = labels_[voxel];
    if (info_.type == VoxelType::kUint16) {
      std::memcpy(slab.data(), plane.data(), plane_bytes);
    } else {
      std::ranges::transform(plane, slab.begin(),
                             [](Label l) { return static_cast<std::byte>(l); });
    }
  }
}

}  // namespace tomoseg
