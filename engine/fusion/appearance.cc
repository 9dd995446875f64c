#include "engine/fusion/appearance.h"

#include <algorithm>
#include <cmath>

#include "engine/core/random.h"
#include "engine/cpu/executor.h"

namespace tomoseg::fusion {
namespace {

constexpr int kMostSteps = 120'000;
constexpr int kMostEpochs = 40;
/// It falls to 0 in a straight line.
constexpr float kFirstRate = 0.01F;
/// A few slices are easily learned by heart, so weights decay and the features get noise, in
/// standard deviations.
constexpr float kDecay = 0.002F;
constexpr float kNoise = 0.2F;

template <size_t Size>
void AddScaled(std::array<float, Size>& to, float scale, const std::array<float, Size>& values) {
  for (size_t i = 0; i < Size; ++i) to[i] += scale * values[i];
}

/// Stochastic gradient descent on the cross-entropy among each example's own and nearby labels.
class Trainer {
 public:
  Trainer(Appearance& model, uint64_t key) : trunk_(model.trunk), heads_(model.heads), key_(key) {
    Randomise(trunk_.first);
    Randomise(trunk_.second);
  }

  void Step(const Features& in, std::span<const Label> labels, float rate) {
    const Units first = trunk_.first(in);
    const Units second = trunk_.second(first);
    std::array<float, Nearby::kCount + 1> odds{};
    for (size_t i = 0; i < labels.size(); ++i) odds[i] = heads_[labels[i]](second);
    const float most = *std::max_element(odds.begin(), odds.begin() + labels.size());
    float total = 0;
    for (size_t i = 0; i < labels.size(); ++i) total += odds[i] = std::exp(odds[i] - most);
    if (odds[0] > 0.998F * total) return;  // Nothing is left to learn from it.

    Units second_change{};
    for (size_t i = 0; i < labels.size(); ++i) {
      const float change = rate * ((i == 0 ? 1 : 0) - odds[i] / total);
      Head& head = heads_[labels[i]];
      AddScaled(second_change, change, head.weights);
      AddScaled(head.weights, change, second);
      AddScaled(head.weights, -rate * kDecay, head.weights);
      head.bias += change;
    }
    for (int unit = 0; unit < kUnits; ++unit)
      second_change[unit] = second[unit] > 0 ? second_change[unit] : 0;
    Units first_change{};
    for (int unit = 0; unit < kUnits; ++unit) {
      if (first[unit] == 0) continue;
      first_change[unit] = Head{trunk_.second.weights[unit], 0}(second_change);
      AddScaled(trunk_.second.weights[unit], first[unit], second_change);
    }
    AddScaled(trunk_.second.bias, 1, second_change);
    for (int i = 0; i < kFeatures; ++i) AddScaled(trunk_.first.weights[i], in[i], first_change);
    AddScaled(trunk_.first.bias, 1, first_change);
  }

  /// Of the trunk, for some steps at once.
  void Decay(float rate_sum) {
    const auto shrink = [&](Units& weights) { AddScaled(weights, -rate_sum * kDecay, weights); };
    std::ranges::for_each(trunk_.first.weights, shrink);
    std::ranges::for_each(trunk_.second.weights, shrink);
  }

  uint64_t Random() { return RandomBits(key_, draws_++); }

 private:
  template <size_t Inputs>
  void Randomise(Layer<Inputs>& layer) {
    for (Units& weights : layer.weights) {
      for (float& weight : weights)
        weight = (2 * RandomUnit(key_, draws_++) - 1) * std::sqrt(4.0F / Inputs);
    }
  }

  Trunk& trunk_;
  std::vector<Head>& heads_;
  uint64_t key_;
  uint64_t draws_ = 0;
};

void Standardise(std::span<const Features> features, std::span<const size_t> chosen, Trunk& trunk) {
  std::array<double, kFeatures> sums{}, squares{};
  for (const size_t i : chosen) {
    for (int f = 0; f < kFeatures; ++f) sums[f] += features[i][f];
  }
  for (int f = 0; f < kFeatures; ++f) trunk.mean[f] = static_cast<float>(sums[f] / chosen.size());
  for (const size_t i : chosen) {
    for (int f = 0; f < kFeatures; ++f) squares[f] += std::pow(features[i][f] - trunk.mean[f], 2);
  }
  for (int f = 0; f < kFeatures; ++f) {
    trunk.scale[f] = squares[f] > 0 ? static_cast<float>(std::sqrt(chosen.size() / squares[f])) : 0;
  }
}

void Train(Trainer trainer, const Trunk& trunk, std::span<const Label> labels,
           std::span<const Example> examples, std::span<const Features> features,
           std::span<const size_t> chosen) {
  constexpr int kStepsPerDecay = 32;
  constexpr uint64_t kNoiseOffsets = 4096;
  std::vector<float> noise(kNoiseOffsets + kFeatures);
  for (size_t i = 0; i < noise.size(); ++i) {
    noise[i] = kNoise * std::sqrt(6.0F) * (RandomUnit(7, 2 * i) - RandomUnit(7, 2 * i + 1));
  }
  const int steps = std::min<int>(kMostSteps, kMostEpochs * chosen.size());
  std::vector<Label> rivals;
  for (int step = 0; step < steps; ++step) {
    const size_t i = chosen[trainer.Random() % chosen.size()];
    rivals.clear();
    const auto add = [&](Label label) {
      if (std::ranges::count(rivals, label) == 0) rivals.push_back(label);
    };
    std::ranges::for_each(examples[i].labels, add);
    // One label from anywhere, since it may be near this one in another slice.
    add(labels[trainer.Random() % labels.size()]);

    Features in = trunk.Standardised(features[i]);
    const uint64_t offset = trainer.Random() % kNoiseOffsets;
    for (int f = 0; f < kFeatures; ++f) in[f] += noise[offset + f];
    const float rate = kFirstRate * (1 - static_cast<float>(step) / static_cast<float>(steps));
    trainer.Step(in, rivals, rate);
    if (step % kStepsPerDecay == 0) trainer.Decay(kStepsPerDecay * rate);
  }
}

}  // namespace

float UsualRoughness(std::span<const Features> features) {
  std::vector<float> roughness = {0};
  for (const Features& example : features)
    roughness.push_back(example[kRoughnessFeature] * example[kRoughnessFeature]);
  const auto middle = roughness.begin() + std::ssize(roughness) / 2;
  std::ranges::nth_element(roughness, middle);
  return std::max(*middle, kStepsPerLevel / 2);
}

Appearance LearnAppearance(const Plan& plan, std::span<const Example> examples,
                           std::span<const Features> features, int hidden) {
  Appearance model{.heads = std::vector<Head>(plan.labels.back() + 1)};
  std::vector<size_t> chosen;
  for (size_t i = 0; i < examples.size(); ++i) {
    if (examples[i].fold != hidden) chosen.push_back(i);
  }
  if (chosen.empty()) return model;
  Standardise(features, chosen, model.trunk);
  if (plan.stacks.size() == 1) {
    // Whether the image brightens across a slice tells more of that slice than of the label.
    for (int scale = 1; scale < kScales; ++scale)
      model.trunk.scale[SlopeFeature(scale, plan.stacks[0].axis)] = 0;
  }
  WithBestVectors(
      [&] { Train(Trainer(model, hidden), model.trunk, plan.labels, examples, features, chosen); });
  return model;
}

}  // namespace tomoseg::fusion
