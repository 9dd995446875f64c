#include "engine/fusion/examples.h"

#include <algorithm>
#include <cmath>

#include "engine/core/random.h"

namespace tomoseg::fusion {
namespace {

constexpr int kExamples = 40'000;
constexpr int kHiddenExamples = 16'000;
/// Of a larger stack, only so many pixels are looked at.
constexpr int64_t kMostPixels = 2'000'000;

/// Calls `visit(stack, index, pixel)` for an even sample of the seeded slices' pixels.
template <typename Visit>
void SamplePixels(std::span<const HostBuffer<Nearby>> outlines, const Visit& visit) {
  int64_t pixels = 0;
  for (const auto& stack : outlines) pixels += stack.size();
  const int64_t stretch = pixels / kMostPixels + 1;
  for (int stack = 0; stack < std::ssize(outlines); ++stack) {
    for (int64_t first = 0; first + stretch <= outlines[stack].size(); first += stretch) {
      const int64_t index = stretch == 1 ? first : first + RandomBits(2, first) % stretch;
      visit(stack, index, outlines[stack][index]);
    }
  }
}

}  // namespace

std::vector<Example> ExamplesFromSlices(const Plan& plan,
                                        std::span<const HostBuffer<Nearby>> outlines) {
  // An error costs a label's Dice the more, the smaller the label is.
  std::vector<float> cost(kLabelCount, 20);
  SamplePixels(outlines, [&](int, int64_t, const Nearby& pixel) { ++cost[pixel.label[0]]; });
  for (float& size : cost) size = 1 / size;
  cost[0] = 0;
  const float least_cost = *std::min_element(cost.begin() + 1, cost.end());
  const auto cost_at = [&](const Nearby& pixel) {
    return std::max({cost[pixel.label[0]], cost[pixel.label[1]], least_cost});
  };
  const float near = 0.3F * plan.gap / RangeOfSight(plan) * Nearby::kOutOfSight;
  const auto worth = [&](const Nearby& pixel) {
    const float distance = pixel.distance[0] / near;
    return std::sqrt(cost_at(pixel)) / (1 + distance * distance);
  };
  double total = 0;
  SamplePixels(outlines, [&](int, int64_t, const Nearby& pixel) { total += worth(pixel); });

  std::vector<Example> examples;
  SamplePixels(outlines, [&](int s, int64_t index, const Nearby& pixel) {
    const double chance = std::min(1.0, worth(pixel) * kExamples / total);
    if (RandomUnit(s, index) >= chance) return;
    const Stack& stack = plan.stacks[s];
    const Int3 size = Reordered(plan.Size(), stack.Order());
    const Point at = Shape{{size[0], size[1], size[2], 1}}.At(index);
    Example& example = examples.emplace_back(Example{
        .stack = s, .fold = FoldOf(at[2]), .cost = static_cast<float>(cost_at(pixel) / chance)});
    example.at = InImageOrder(
        {static_cast<int>(at[0]), static_cast<int>(at[1]), stack.positions[at[2]]}, stack.axis);
    for (int k = 0; k < Nearby::kCount; ++k) {
      example.labels[k] = pixel.label[pixel.distance[k] == Nearby::kOutOfSight ? 0 : k];
    }
  });
  return examples;
}

std::vector<Example> ExamplesFromScribbles(const Plan& plan, const Shape& image,
                                           std::span<const Seed> seeds) {
  const int64_t each = kExamples / std::ssize(plan.labels) + 1;
  std::vector<Example> examples;
  for (const Label label : plan.labels) {
    const auto own =
        std::ranges::equal_range(seeds, label, {}, [](Seed seed) -> Label { return seed.label; });
    for (int64_t i = 0; i < each; ++i) {
      const std::optional<Int3> at = plan.Position(image.At(own[i * own.size() / each].index));
      if (at) examples.push_back({.at = *at, .labels = {label, label, label, label}});
    }
  }
  return examples;
}

std::vector<Example> HiddenExamples(std::span<const Example> examples, int fold) {
  const double chance = static_cast<double>(kHiddenExamples) / examples.size();
  std::vector<Example> hidden;
  for (size_t i = 0; i < examples.size(); ++i) {
    if (examples[i].fold == fold && RandomUnit(3, i) < chance) hidden.push_back(examples[i]);
  }
  return hidden;
}

}  // namespace tomoseg::fusion
