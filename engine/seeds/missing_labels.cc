#include "engine/seeds/missing_labels.h"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <map>

namespace tomoseg {
namespace {

/// The labels drawn in each slice, sorted.
std::map<Slice, std::vector<Label>> LabelsBySlice(const Shape& shape, const Seeding& seeding) {
  const SliceSet slices(shape, seeding.slices);
  std::map<Slice, std::vector<Label>> labels;
  for (const Seed seed : seeding.seeds) {
    if (seed.label == 0) continue;
    const Point at = shape.At(seed.index);
    int slices_through = 0;
    for (int axis = 0; axis < kMaxAxes; ++axis)
      slices_through += slices.Has(Slice::Through(at, axis));
    if (slices_through != 1) continue;
    std::vector<Label>& drawn = labels[Slice::Through(at, slices.FirstAxisThrough(at))];
    if (drawn.empty() || drawn.back() != seed.label) drawn.push_back(seed.label);
  }
  return labels;
}

/// The slice at `index` in the same stack.
Slice Sibling(const Slice& slice, int64_t index) {
  return {slice.axis, slice.axis == kTimeAxis ? index : slice.time, index};
}

}  // namespace

std::vector<MissingLabel> FindMissingLabels(const Shape& shape, const Seeding& seeding) {
  std::vector<MissingLabel> missing;
  if (seeding.kind != SeedKind::kSlices) return missing;
  auto labels = LabelsBySlice(shape, seeding);
  for (size_t i = 1; i + 1 < seeding.slices.size(); ++i) {
    const Slice& before = seeding.slices[i - 1];
    const Slice& slice = seeding.slices[i];
    const Slice& after = seeding.slices[i + 1];
    if (Sibling(before, after.index) != after || labels[slice].empty()) continue;
    std::vector<Label> around;
    std::ranges::set_intersection(labels[before], labels[after], std::back_inserter(around));
    for (const Label label : around) {
      if (std::ranges::binary_search(labels[slice], label)) continue;
      missing.push_back({label, slice, before.index, after.index});
    }
  }
  return missing;
}

std::vector<std::string> DescribeMissingLabels(const Shape& shape,
                                               const std::vector<MissingLabel>& missing) {
  constexpr size_t kMostNamed = 10;
  std::vector<std::string> sentences;
  for (auto next = missing.begin(); next != missing.end();) {
    const MissingLabel& first = *next;
    std::vector<std::string> names;
    for (; next != missing.end() && next->slice == first.slice; ++next) {
      names.push_back(std::to_string(next->label));
    }
    if (names.size() > kMostNamed) {
      names[kMostNamed - 1] = fmt::format("{} more", names.size() - (kMostNamed - 1));
      names.resize(kMostNamed);
    }
    const std::string subject =
        names.size() == 1
            ? fmt::format("label {} is", names[0])
            : fmt::format("labels {} and {} are", fmt::join(names.begin(), names.end() - 1, ", "),
                          names.back());
    sentences.push_back(fmt::format(
        "{} missing from slice {}, though {} and {} have {}", subject, ToString(first.slice, shape),
        ToString(Sibling(first.slice, first.before), shape),
        ToString(Sibling(first.slice, first.after), shape), names.size() == 1 ? "it" : "them"));
  }
  return sentences;
}

}  // namespace tomoseg
