#include "engine/fusion/assessment.h"

#include <algorithm>
#include <cmath>
#include <functional>

namespace tomoseg::fusion {
namespace {

/// Expected numbers of a label's voxels.
struct Overlap {
  double found = 0;
  double wrongly = 0;
  double missed = 0;

  double BothSizes() const { return 2 * found - wrongly + missed; }
};

std::vector<Overlap> ExpectedOverlaps(std::span<const Doubt> doubts) {
  std::vector<Overlap> overlaps(kLabelCount);
  for (const Doubt& doubt : doubts) {
    overlaps[doubt.label].found += doubt.voxels;
    overlaps[doubt.label].wrongly += doubt.voxels * doubt.chance;
    overlaps[doubt.rival].missed += doubt.voxels * doubt.chance;
  }
  return overlaps;
}

/// What the errors in each plane along `axis` are expected to cost the sum of the labels' Dice.
std::vector<double> LossByPlane(std::span<const Doubt> doubts, const Shape& image, int axis) {
  const std::vector<Overlap> overlaps = ExpectedOverlaps(doubts);
  std::vector<double> loss(image[axis]);
  for (const Doubt& doubt : doubts) {
    if (doubt.chance == 0) continue;
    for (const Label label : {doubt.label, doubt.rival}) {
      if (label == 0) continue;
      loss[image.At(doubt.index)[axis]] +=
          doubt.voxels * doubt.chance / overlaps[label].BothSizes();
    }
  }
  return loss;
}

struct Suggestion {
  double gain = 0;
  Slice slice;
};

/// The best plane strictly between `before` and `after`, which are seeded unless they lie outside
/// the image. Errors are taken to grow as the straying of an outline does.
Suggestion BestInGap(std::span<const double> loss, int axis, int64_t before, int64_t after,
                     double usual_gap) {
  Suggestion best;
  for (int64_t plane = before + 1; plane < after; ++plane) {
    double gain = loss[plane];
    for (int64_t other = before + 1; other < after; ++other) {
      if (other == plane) continue;
      const double from_before = before >= 0 ? 1.0 / (other - before) : 0;
      const double from_after = after < std::ssize(loss) ? 1.0 / (after - other) : 0;
      const double floor = 0.5 / usual_gap;
      const double now = from_before + from_after + floor;
      const double then =
          (other < plane ? from_before : from_after) + 1.0 / std::abs(other - plane) + floor;
      gain += loss[other] * (1 - std::sqrt(now / then));
    }
    if (gain > best.gain) best = {gain, {axis, 0, plane}};
  }
  return best;
}

}  // namespace

std::map<Label, double> EstimateDice(std::span<const Doubt> doubts) {
  const std::vector<Overlap> overlaps = ExpectedOverlaps(doubts);
  std::map<Label, double> dice;
  for (int label = 1; label < kLabelCount; ++label) {
    const Overlap& overlap = overlaps[label];
    if (overlap.BothSizes() > 0)
      dice[label] = 2 * (overlap.found - overlap.wrongly) / overlap.BothSizes();
  }
  return dice;
}

std::vector<Slice> SuggestSlices(std::span<const Doubt> doubts, const Shape& image,
                                 const Plan& plan) {
  constexpr size_t kMostSuggestions = 3;
  if (std::ranges::count(image.size, 1) > 1) return {};
  std::vector<Suggestion> suggestions;
  for (const Stack& stack : plan.stacks.empty() ? std::vector<Stack>(1) : plan.stacks) {
    const std::vector<double> loss = LossByPlane(doubts, image, stack.axis);
    std::vector<int64_t> ends = {-1};
    for (const int position : stack.positions)
      ends.push_back(plan.region.begin[stack.axis] + position);
    ends.push_back(image[stack.axis]);
    for (size_t i = 1; i < ends.size(); ++i) {
      const Suggestion best = BestInGap(loss, stack.axis, ends[i - 1], ends[i],
                                        plan.gap / plan.voxel_length[stack.axis]);
      if (best.gain > 0) suggestions.push_back(best);
    }
  }
  std::ranges::stable_sort(suggestions, std::greater(), &Suggestion::gain);
  std::vector<Slice> slices(std::min(suggestions.size(), kMostSuggestions));
  for (size_t i = 0; i < slices.size(); ++i) slices[i] = suggestions[i].slice;
  return slices;
}

}  // namespace tomoseg::fusion
