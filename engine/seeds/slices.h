#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "engine/core/slice.h"
#include "engine/seeds/seed.h"

namespace tomoseg {

/// As in "z:12", or "z:12@3" in time point 3 of a 4D image.
std::string ToString(const Slice& slice, const Shape& shape);

/// A set of slices with a quick test for the voxels in them.
class SliceSet {
 public:
  explicit SliceSet(const Shape& shape, std::span<const Slice> slices = {});

  void Add(const Slice& slice);
  bool Has(const Slice& slice) const { return has_[slice.axis][Key(slice)] != 0; }
  /// The lowest axis whose slice through `at` is in the set, or -1.
  int FirstAxisThrough(const Point& at) const;
  /// By axis, time and index.
  std::vector<Slice> Sorted() const;

 private:
  int64_t Key(const Slice& slice) const { return slice.time * shape_[slice.axis] + slice.index; }

  Shape shape_;
  std::array<HostBuffer<uint8_t>, kMaxAxes> has_;
  std::vector<Slice> slices_;
};

/// The few slices along `axes` that hold all marks between them.
SliceSet FindSlices(const Marks& marks, std::span<const int> axes);

/// The size of `slice` as a box, and its first voxel.
inline Shape SliceShape(Shape shape, const Slice& slice) {
  shape.size[slice.axis] = shape.size[kTimeAxis] = 1;
  return shape;
}
inline Point SliceCorner(const Slice& slice) {
  Point corner = {0, 0, 0, slice.time};
  corner[slice.axis] = slice.index;
  return corner;
}

}  // namespace tomoseg
