#pragma once

#include "engine/seeds/seed.h"

namespace tomoseg {

/// A mark, with quick access to the marks around it.
class MarkedVoxel {
 public:
  MarkedVoxel(const Marks& marks, Seed mark)
      : marks_(marks), mark_(mark), at_(marks.shape().At(mark.index)) {
    const Shape& shape = marks.shape();
    strides_ = {1, shape.Stride(1), shape.Stride(2), shape.Stride(3)};
  }

  Label label() const { return mark_.label; }
  const Point& at() const { return at_; }

  /// The label `distance` voxels away along `axis`, or 0 outside the image.
  Label Beside(int axis, int64_t distance) const {
    return Reaches(axis, distance) ? marks_[Index() + distance * strides_[axis]] : 0;
  }
  /// The same, one voxel on along each of two axes.
  Label Diagonal(int u, int v) const {
    return Reaches(u, 1) && Reaches(v, 1) ? marks_[Index() + strides_[u] + strides_[v]] : 0;
  }
  /// Whether that voxel is in the image.
  bool Reaches(int axis, int64_t distance) const {
    return at_[axis] + distance >= 0 && at_[axis] + distance < marks_.shape()[axis];
  }

 private:
  int64_t Index() const { return mark_.index; }

  const Marks& marks_;
  Seed mark_;
  Point at_;
  Point strides_;
};

}  // namespace tomoseg
