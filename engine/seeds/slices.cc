#include "engine/seeds/slices.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <queue>

#include "engine/seeds/marked_voxel.h"

namespace tomoseg {
namespace {

/// Whether `mark` and its next neighbours fill a 2x2 square across `axis`. Counting these instead
/// of voxels keeps a stack of small sections from passing for a slice of another axis.
bool StartsSquare(const MarkedVoxel& mark, int axis) {
  const int u = (axis + 1) % 3;
  const int v = (axis + 2) % 3;
  return mark.Beside(u, 1) != 0 && mark.Beside(v, 1) != 0 && mark.Diagonal(u, v) != 0;
}

/// Whether all marks lie in slices along one axis of which no two touch, as they mostly do. No
/// other axis then has a square, and nothing needs to be weighed.
bool LieApartAlong(const Marks& marks, int axis) {
  return std::ranges::none_of(
      marks.all(), [&](Seed mark) { return MarkedVoxel(marks, mark).Beside(axis, 1) != 0; });
}

/// Takes the slice with the most squares that no slice taken so far holds, until none has any.
/// Returns the axis of the first.
int CoverSquares(const Marks& marks, std::span<const int> axes, SliceSet& taken) {
  const Shape& shape = marks.shape();
  std::map<Slice, std::vector<int64_t>> squares;
  for (const Seed seed : marks.all()) {
    const MarkedVoxel mark(marks, seed);
    for (const int axis : axes) {
      if (StartsSquare(mark, axis)) squares[Slice::Through(mark.at(), axis)].push_back(seed.index);
    }
  }
  const auto is_held = [&](int64_t index, int axis) {
    const Point at = shape.At(index);
    return taken.FirstAxisThrough(at) >= 0 ||
           taken.FirstAxisThrough(Moved(Moved(at, (axis + 1) % 3, 1), (axis + 2) % 3, 1)) >= 0;
  };

  // Counts only fall, so one that is still right when it comes to the top is the highest.
  std::priority_queue<std::pair<size_t, Slice>> queue;
  for (const auto& [slice, indices] : squares) queue.emplace(indices.size(), slice);
  const int first_axis = queue.empty() ? std::ranges::max(axes) : queue.top().second.axis;
  while (!queue.empty()) {
    const auto [count, slice] = queue.top();
    queue.pop();
    std::vector<int64_t>& indices = squares[slice];
    std::erase_if(indices, [&, axis = slice.axis](int64_t index) { return is_held(index, axis); });
    if (indices.size() == count) {
      taken.Add(slice);
    } else if (!indices.empty()) {
      queue.emplace(indices.size(), slice);
    }
  }
  return first_axis;
}

}  // namespace

std::string ToString(const Slice& slice, const Shape& shape) {
  const bool timed = shape.Rank() == kMaxAxes && slice.axis != kTimeAxis;
  return fmt::format("{}:{}{}", kAxisNames[slice.axis], slice.index,
                     timed ? fmt::format("@{}", slice.time) : "");
}

SliceSet::SliceSet(const Shape& shape, std::span<const Slice> slices) : shape_(shape) {
  for (int axis = 0; axis < kMaxAxes; ++axis) {
    has_[axis] = HostBuffer<uint8_t>(shape[axis] * shape[kTimeAxis]);
  }
  for (const Slice& slice : slices) Add(slice);
}

void SliceSet::Add(const Slice& slice) {
  if (Has(slice)) return;
  has_[slice.axis][Key(slice)] = 1;
  slices_.push_back(slice);
}

int SliceSet::FirstAxisThrough(const Point& at) const {
  for (int axis = 0; axis < kMaxAxes; ++axis) {
    if (Has(Slice::Through(at, axis))) return axis;
  }
  return -1;
}

std::vector<Slice> SliceSet::Sorted() const {
  std::vector<Slice> sorted = slices_;
  std::ranges::sort(sorted);
  return sorted;
}

SliceSet FindSlices(const Marks& marks, std::span<const int> axes) {
  SliceSet slices(marks.shape());
  const int last = std::ranges::max(axes);
  const bool is_plain = axes.size() == 1 || LieApartAlong(marks, last);
  const int main_axis = is_plain ? last : CoverSquares(marks, axes, slices);
  for (const Seed mark : marks.all()) {
    const Point at = marks.shape().At(mark.index);
    if (slices.FirstAxisThrough(at) < 0) slices.Add(Slice::Through(at, main_axis));
  }
  return slices;
}

}  // namespace tomoseg
