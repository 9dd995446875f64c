#pragma once

#include <optional>
#include <span>
#include <vector>

#include "engine/core/progress.h"
#include "engine/ops/region.h"
#include "engine/vertebra/network.h"

namespace tomoseg::vertebra {

/// One way to show a scan to the network. Its errors differ between views, so their mean is better
/// than any one.
struct View {
  double voxel_mm = 1.5;
  bool mirrored = false;
};

/// What the network says of a box in patient space, averaged over views.
class Prediction {
 public:
  Prediction(Network& network, const VolumeView& ct, const Bounds& box_mm,
             std::span<const View> views, const Progress& progress);

  /// The memory that it holds, without the network's.
  static int64_t Bytes(const Bounds& box_mm, std::span<const View> views);

  const Bounds& box_mm() const { return box_mm_; }
  /// The centroid of the vertebra that `point_mm` is part of; nothing if it is part of none.
  std::optional<Vec3> VoteAt(Vec3 point_mm) const;

 private:
  /// A vote times its weight, so that cells without a vertebra have no say in a mean.
  struct WeightedVote {
    float x = 0, y = 0, z = 0, weight = 0;

    WeightedVote operator+(const WeightedVote& b) const {
      return {x + b.x, y + b.y, z + b.z, weight + b.weight};
    }
    WeightedVote operator*(float k) const { return {x * k, y * k, z * k, weight * k}; }
  };

  struct Output {
    Affine to_voxels;
    Volume<float> logits;
    /// One for each 2 x 2 x 2 voxels.
    Volume<WeightedVote> votes;
  };

  static Output Predict(Network& network, const VolumeView& ct, const Bounds& box_mm,
                        const View& view, const Progress& progress);

  Bounds box_mm_;
  std::vector<Output> outputs_;
};

}  // namespace tomoseg::vertebra
