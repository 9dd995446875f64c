#include "engine/ops/label_census.h"

#include <functional>
#include <numeric>

namespace tomoseg {

LabelCensus CountLabels(const VolumeView& labels) {
  const Shape& shape = labels.shape;
  LabelCensus census;
  for (int axis = 0; axis < kMaxAxes; ++axis) census.by_slice[axis].resize(shape[axis]);
  HostBuffer<int64_t> by_label(kLabelCount);
  for (int64_t first = 0; first < shape.Count(); first += shape[0]) {
    const std::span row(static_cast<const Label*>(labels.data) + first, shape[0]);
    if (std::reduce(row.begin(), row.end(), Label{0}, std::bit_or()) == 0) continue;
    int64_t labelled = 0;
    for (size_t x = 0; x < row.size(); ++x) {
      if (row[x] == 0) continue;
      ++by_label[row[x]];
      ++census.by_slice[0][x];
      ++labelled;
    }
    const Point at = shape.At(first);
    for (int axis = 1; axis < kMaxAxes; ++axis) census.by_slice[axis][at[axis]] += labelled;
  }
  for (int label = 1; label < kLabelCount; ++label) {
    if (by_label[label] > 0) census.by_label[label] = by_label[label];
  }
  return census;
}

}  // namespace tomoseg
