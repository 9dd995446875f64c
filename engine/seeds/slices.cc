#include "engine/seeds/slices.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <queue>

namespace tomoseg {
namespace {

/// Whether `at` and its next neighbours fill a 2x2 square across `axis`. Counting these instead of
/// voxels keeps a stack of small sections from passing for a slice of another axis.
bool StartsSquare(const Marks& marks, const Point& at, int axis) {
  const int u = (axis + 1) % 3;
  const int v = (axis + 2) % 3;
  return marks[Moved(at, u, 1)] != 0 && marks[Moved(at, v, 1)] != 0 &&
         marks[Moved(Moved(at, u, 1), v, 1)] != 0;
}

/// Takes the slice with the most squares that no slice taken so far holds, until none has any.
/// Returns the axis of the first.
int CoverSquares(const Marks& marks, std::span<const int> axes, SliceSet& taken) {
  const Shape& shape = marks.shape();
  std::map<Slice, std::vector<int64_t>> squares;
  for (const Seed mark : marks.all()) {
    const Point at = shape.At(mark.index);
    for (const int axis : axes) {
      if (StartsSquare(marks, at, axis)) squares[Slice::Through(at, axis)].push_back(mark.index);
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
  const int main_axis = axes.size() == 1 ? axes[0] : CoverSquares(marks, axes, slices);
  for (const Seed mark : marks.all()) {
    const Point at = marks.shape().At(mark.index);
    if (slices.FirstAxisThrough(at) < 0) slices.Add(Slice::Through(at, main_axis));
  }
  return slices;
}

}  // namespace tomoseg
