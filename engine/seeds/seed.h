#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "engine/core/volume.h"

namespace tomoseg {

/// A voxel whose label the user gave.
struct Seed {
  /// Into the image.
  uint64_t index : 48;
  uint64_t label : 16;

  static Seed At(int64_t index, Label label) { return {static_cast<uint64_t>(index), label}; }
  bool operator==(const Seed&) const = default;
};

inline constexpr int64_t kMaxSeeds = 500'000'000;

/// The voxels that the user painted, sparse but quick to look up. None has label 0.
class Marks {
 public:
  explicit Marks(const Shape& shape) : shape_(shape), pages_(shape.Count() / kPageVoxels + 1) {}

  /// Has no effect on a voxel that is marked already.
  void Add(int64_t index, Label label) {
    uint32_t& page = pages_[index / kPageVoxels];
    if (page == 0) {
      page = labels_.size() / kPageVoxels;
      labels_.resize(labels_.size() + kPageVoxels);
    }
    Label& stored = labels_[page * kPageVoxels + index % kPageVoxels];
    if (stored != 0) return;
    stored = label;
    all_.push_back(Seed::At(index, label));
  }

  Label operator[](int64_t index) const {
    return labels_[pages_[index / kPageVoxels] * kPageVoxels + index % kPageVoxels];
  }
  /// Zero outside the image.
  Label operator[](const Point& at) const {
    return shape_.Contains(at) ? (*this)[shape_.Index(at)] : 0;
  }

  const Shape& shape() const { return shape_; }
  std::span<const Seed> all() const { return all_; }

 private:
  static constexpr int64_t kPageVoxels = 32;

  Shape shape_;
  HostBuffer<uint32_t> pages_;
  /// Page 0 stays empty and stands for every page without a mark.
  std::vector<Label> labels_ = std::vector<Label>(kPageVoxels);
  std::vector<Seed> all_;
};

/// The point `distance` voxels from `at` along `axis`.
TOMOSEG_HOST_DEVICE inline Point Moved(Point at, int axis, int64_t distance) {
  at[axis] += distance;
  return at;
}

}  // namespace tomoseg
