#include <fmt/format.h>

#include <set>

#include "base/error.h"
#include "engine/io/slicer.h"

namespace tomoseg {
namespace {

std::string Quoted(const SlicerSegment& segment) { return QuotedForMessage(segment.style.name); }

std::vector<SlicerSegment> Pick(const std::vector<SlicerSegment>& segments,
                                const std::vector<std::string>& names) {
  if (names.empty()) return segments;
  for (const std::string& name : names) {
    if (std::ranges::any_of(segments, [&](const auto& s) { return s.style.name == name; }))
      continue;
    std::vector<std::string> all;
    std::ranges::transform(segments, std::back_inserter(all), Quoted);
    throw Refusal(fmt::format("there is no segment {}: the file has {}", QuotedForMessage(name),
                              ListForMessage(all)));
  }
  std::vector<SlicerSegment> picked;
  std::ranges::copy_if(segments, std::back_inserter(picked), [&](const SlicerSegment& segment) {
    return std::ranges::count(names, segment.style.name) > 0;
  });
  return picked;
}

class MergedLayers final : public VolumeSource {
 public:
  MergedLayers(const Header& header, std::unique_ptr<ByteSource> voxels,
               const std::vector<SlicerSegment>& segments, const std::vector<std::string>& names)
      : header_(header),
        info_(header.info),
        voxels_(std::move(voxels)),
        unread_voxels_(info_.shape.Count()),
        layers_(header.stored_channels),
        takes_all_(names.empty()) {
    // New numbers start above all of the file's, so that they never stand for another segment.
    int next_free = 1;
    for (const SlicerSegment& s : segments)
      next_free = std::max(next_free, s.value.value_or(1) + 1);
    for (const SlicerSegment& segment : Pick(segments, names)) {
      int label = segment.value.value_or(1);
      if (legend_.contains(label)) {
        label = next_free++;
        if (label >= kLabelCount) throw Refusal("the segments need labels above 65,535");
        if (segment.value) {
          notes_.push_back(
              fmt::format("the segment {} became label {}, as another has its value {}",
                          Quoted(segment), label, *segment.value));
        }
      }
      legend_[label] = segment.style;
      Layer& layer = layers_[segment.layer];
      (segment.value ? layer.labels[*segment.value] : layer.label_of_all) = label;
    }
    const bool fits_bytes = legend_.empty() || legend_.rbegin()->first <= UINT8_MAX;
    info_.type = fits_bytes ? VoxelType::kUint8 : VoxelType::kUint16;
  }

  const VolumeInfo& info() const override { return info_; }
  Legend legend() const override { return legend_; }

  std::vector<std::string> notes() const override {
    std::vector<std::string> notes = notes_;
    if (takes_all_ && dropped_any_) notes.emplace_back("voxels of no segment were left out");
    return notes;
  }

  void Read(std::span<std::byte> slab) override {
    while (!slab.empty()) {
      const std::span<const Label> labels = MergeNext(slab.size() / BytesPer(info_.type));
      if (info_.type == VoxelType::kUint8) {
        std::ranges::copy(labels, reinterpret_cast<uint8_t*>(slab.data()));
      } else {
        std::ranges::copy(labels, reinterpret_cast<uint16_t*>(slab.data()));
      }
      slab = slab.subspan(labels.size() * BytesPer(info_.type));
    }
    if (shared_voxels_ > 0) RefuseOverlap();
    if (unread_voxels_ == 0) voxels_->Finish();
  }

 private:
  struct Layer {
    /// By the value in the file.
    std::map<double, Label> labels;
    Label label_of_all = 0;

    /// Remembers the last answer, since values come in runs.
    Label LabelOf(double value) {
      if (value != last_value) {
        const auto found = labels.find(value);
        last_label = found != labels.end() ? found->second : label_of_all;
        last_value = value;
      }
      return last_label;
    }
    double last_value = 0;
    Label last_label = 0;
  };

  std::span<const Label> MergeNext(int64_t most_voxels) {
    const int64_t count = std::min(most_voxels, (int64_t{1} << 18) / std::ssize(layers_));
    merged_.assign(count, 0);
    VisitVoxelType(header_.info.type, [&](auto zero) {
      std::vector<decltype(zero)> stored(count * layers_.size());
      const std::span bytes = std::as_writable_bytes(std::span(stored));
      voxels_->Read(bytes);
      if (header_.big_endian) SwapBytes(bytes, header_.info.type);
      int64_t last_shared = -1;
      for (size_t at = 0; at < stored.size(); ++at) {
        if (stored[at] == 0) continue;
        const Label label = layers_[at % layers_.size()].LabelOf(stored[at]);
        const int64_t voxel = at / layers_.size();
        if (label == 0) {
          dropped_any_ = true;
        } else if (merged_[voxel] == 0) {
          merged_[voxel] = label;
        } else {
          overlapping_.emplace(merged_[voxel], label);
          if (std::exchange(last_shared, voxel) != voxel) ++shared_voxels_;
        }
      }
    });
    unread_voxels_ -= count;
    return merged_;
  }

  [[noreturn]] void RefuseOverlap() {
    while (unread_voxels_ > 0) MergeNext(unread_voxels_);
    std::vector<std::string> pairs;
    pairs.reserve(overlapping_.size());
    for (const auto& [a, b] : overlapping_) {
      pairs.push_back(fmt::format("{} with {}", QuotedForMessage(legend_[a].name),
                                  QuotedForMessage(legend_[b].name)));
    }
    throw Refusal(
        fmt::format("segments overlap in {} voxels ({}): choose some that do not with --segments",
                    shared_voxels_, ListForMessage(pairs)));
  }

  Header header_;
  VolumeInfo info_;
  std::unique_ptr<ByteSource> voxels_;
  int64_t unread_voxels_;
  std::vector<Layer> layers_;
  bool takes_all_;
  Legend legend_;
  std::vector<std::string> notes_;

  std::vector<Label> merged_;
  bool dropped_any_ = false;
  int64_t shared_voxels_ = 0;
  std::set<std::pair<Label, Label>> overlapping_;
};

}  // namespace

std::unique_ptr<VolumeSource> MergeLayers(const Header& header, std::unique_ptr<ByteSource> voxels,
                                          const std::vector<SlicerSegment>& segments,
                                          const std::vector<std::string>& names) {
  return std::make_unique<MergedLayers>(header, std::move(voxels), segments, names);
}

}  // namespace tomoseg
