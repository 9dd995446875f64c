#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "engine/core/volume_source.h"
#include "engine/dicom/seg_file.h"
#include "engine/dicom/seg_layout.h"
#include "engine/dicom/source_slices.h"

namespace tomoseg {

/// A SEG as a volume of labels: uint8 if they fit, and else uint16.
///
/// It lies on the grid of the series that it belongs to, if that is given or the SEG is ours and
/// records it. Otherwise it reaches from the first of its frames to the last.
class SegVolume : public VolumeSource {
 public:
  /// Reads the segments with the given `numbers`, or all if there are none. `series` may be null.
  /// Refuses a SEG that does not belong to it.
  SegVolume(const std::filesystem::path& path, std::span<const int> numbers,
            const SourceSlices* series);

  const VolumeInfo& info() const override { return info_; }
  /// Refuses segments that overlap.
  void Read(std::span<std::byte> slab) override;
  Legend legend() const override;

  const std::filesystem::path& path() const { return path_; }
  /// Those that are read, by number.
  const std::map<int, Segment>& segments() const { return segments_; }
  /// What was assumed, a line each.
  std::vector<std::string> notes() const override { return notes_; }

 private:
  void ChooseSegments(std::span<const int> numbers);
  /// Takes `layout` if all frames lie in it.
  bool TryLayout(std::optional<dicom::SegLayout> layout);
  /// The time point of each frame. Sets their number in `layout_`.
  std::vector<int64_t> PlaceInTime(const SourceSlices* series);
  /// The segment number of each voxel.
  std::vector<uint16_t> Paint(int64_t plane);

  std::filesystem::path path_;
  dicom::SegFile file_;
  std::map<int, Segment> segments_;
  /// By segment number; 0 for those that are not read.
  std::vector<Label> labels_;
  dicom::SegLayout layout_;
  std::vector<dicom::FramePlace> places_;
  /// By time point and slice.
  std::map<std::pair<int64_t, int64_t>, std::vector<int64_t>> frames_;
  VolumeInfo info_;
  std::vector<std::string> notes_;
  int64_t next_plane_ = 0;
};

}  // namespace tomoseg
