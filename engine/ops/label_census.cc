#include "engine/ops/label_census.h"

#include <algorithm>
#include <cstring>
#include <mutex>
#include <numeric>

#include "engine/cpu/executor.h"

namespace tomoseg {
namespace {

/// Where the run of equal labels that begins at `x` ends.
size_t EndOfRun(std::span<const Label> row, size_t x) {
  constexpr size_t kAtOnce = 8;
  while (x + kAtOnce < row.size() &&
         std::memcmp(&row[x], &row[x + 1], kAtOnce * sizeof(Label)) == 0) {
    x += kAtOnce;
  }
  while (x + 1 < row.size() && row[x + 1] == row[x]) ++x;
  return x + 1;
}

LabelCensus EmptyCensus(const Shape& shape) {
  LabelCensus census;
  for (int axis = 0; axis < kMaxAxes; ++axis) census.by_slice[axis].resize(shape[axis]);
  return census;
}

LabelCensus CountRows(const VolumeView& labels, int64_t first_row, int64_t end_row) {
  const Shape& shape = labels.shape;
  LabelCensus census = EmptyCensus(shape);
  std::vector<int64_t> by_label;
  std::vector<int64_t> rise_along_x(shape[0] + 1);
  for (int64_t first = first_row * shape[0]; first < end_row * shape[0]; first += shape[0]) {
    const std::span row(static_cast<const Label*>(labels.data) + first, shape[0]);
    int64_t labelled = 0;
    for (size_t x = 0, end = 0; x < row.size(); x = end) {
      end = EndOfRun(row, x);
      if (row[x] == 0) continue;
      if (row[x] >= by_label.size()) by_label.resize(row[x] + 1);
      by_label[row[x]] += end - x;
      labelled += end - x;
      ++rise_along_x[x];
      --rise_along_x[end];
    }
    const Point at = shape.At(first);
    for (int axis = 1; axis < kMaxAxes; ++axis) census.by_slice[axis][at[axis]] += labelled;
  }
  std::inclusive_scan(rise_along_x.begin(), rise_along_x.end() - 1, census.by_slice[0].begin());
  for (size_t label = 1; label < by_label.size(); ++label) {
    if (by_label[label] > 0) census.by_label[label] = by_label[label];
  }
  return census;
}

}  // namespace

LabelCensus CountLabels(const VolumeView& labels) {
  LabelCensus census = EmptyCensus(labels.shape);
  std::mutex mutex;
  ParallelRanges(labels.shape.Count() / labels.shape[0], [&](int64_t first_row, int64_t end_row) {
    const LabelCensus part = CountRows(labels, first_row, end_row);
    const std::scoped_lock lock(mutex);
    for (const auto& [label, voxels] : part.by_label) census.by_label[label] += voxels;
    for (int axis = 0; axis < kMaxAxes; ++axis) {
      std::vector<int64_t>& sum = census.by_slice[axis];
      std::ranges::transform(sum, part.by_slice[axis], sum.begin(), std::plus());
    }
  });
  return census;
}

}  // namespace tomoseg
