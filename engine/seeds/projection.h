#pragma once

// Several channels as one grey volume, for the methods that take only one: the weighted sum of the
// channels that best tells the user's labels apart.

#include <cstdint>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "engine/core/volume_source.h"

namespace tomoseg {

/// A few thousand of each label's voxels, whichever order they come in.
class LabelSamples {
 public:
  void Add(int64_t index, Label label);
  std::span<const int64_t> Of(Label label) const { return by_label_[label].indices; }

 private:
  struct Sample {
    std::vector<int64_t> indices;
    /// A voxel is kept if its random bits have none of these.
    uint64_t mask = 0;
  };
  std::vector<Sample> by_label_ = std::vector<Sample>(kLabelCount);
};

struct Projection {
  /// Of each channel.
  std::vector<double> weights;
  /// Two labels near each other that the channels tell apart, and their sum does not.
  std::optional<std::pair<Label, Label>> confused;
};

/// Each label is taken for a Gaussian, and the weights minimise the Bhattacharyya bound on the
/// error between neighbouring labels. For two labels of equal spread that is Fisher's discriminant.
/// With more, Fisher's favours the pairs that are far apart already, and may merge the others.
///
/// The channels are alike in shape and type, and `samples` has at least one voxel.
Projection LearnProjection(std::span<const VolumeView> channels, const LabelSamples& samples);

/// The weighted sum, in floats. The channels must outlive it.
class ProjectedChannels final : public VolumeSource {
 public:
  ProjectedChannels(std::span<const VolumeView> channels, std::vector<double> weights);

  const VolumeInfo& info() const override { return info_; }
  void Read(std::span<std::byte> slab) override;

 private:
  std::span<const VolumeView> channels_;
  std::vector<double> weights_;
  VolumeInfo info_;
  int64_t next_voxel_ = 0;
};

}  // namespace tomoseg
