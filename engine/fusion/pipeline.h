#pragma once

// The definition of FuseCues.

#include <algorithm>
#include <deque>
#include <vector>

#include "engine/cpu/executor.h"
#include "engine/fusion/fusion.h"
#include "engine/fusion/verdicts.h"

namespace tomoseg::fusion {
namespace internal {

template <Executor E>
HostBuffer<Features> FeaturesOf(E& executor, std::span<const Example> examples,
                                const GreysView& greys) {
  const auto borrowed = executor.Borrow(examples);
  auto buffer = executor.template Allocate<Features>(std::ssize(examples));
  const Example* in = borrowed.data();
  Features* out = buffer.data();
  executor.ForEach(buffer.size(),
                   [=] TOMOSEG_HOST_DEVICE(int64_t i) { out[i] = FeaturesAt(greys, in[i].at); });
  return executor.ToHost(std::move(buffer));
}

/// Predicts the examples from the slices around theirs. The walks and the appearance in `sources`
/// have not seen their fold.
template <Executor E>
void AddTrials(E& executor, std::span<const Example> examples, const CueSources& sources,
               std::vector<Trial>& trials) {
  const auto borrowed = executor.Borrow(examples);
  auto buffer = executor.template Allocate<Trial>(std::ssize(examples));
  const Example* in = borrowed.data();
  Trial* out = buffer.data();
  executor.ForEach(buffer.size(), [=] TOMOSEG_HOST_DEVICE(int64_t i) {
    if (sources.SeedAt(in[i].at, in[i].stack) != nullptr) return;
    Candidates candidates = sources.Gather(in[i].at);
    if (candidates.count < 2) return;
    sources.AddAppearance(in[i].at, candidates);
    out[i] = {candidates, in[i].labels[0], in[i].cost};
  });
  std::ranges::copy_if(executor.ToHost(std::move(buffer)), std::back_inserter(trials),
                       [](const Trial& trial) { return trial.candidates.count > 0; });
}

/// Calls `use` with the sources that a model and some hits complete.
template <Executor E, typename Use>
auto WithSources(E& executor, CueSources sources, const Appearance& model,
                 RasterView<const TopHits> hits, const Use& use) {
  const auto trunk = executor.Borrow(std::span(&model.trunk, 1));
  const auto heads = executor.Borrow(std::span(model.heads));
  sources.trunk = trunk.data();
  sources.heads = heads.data();
  sources.hits = hits;
  return use(sources);
}

}  // namespace internal

template <Executor E>
RegionResult FuseCues(E& executor, const VolumeView& image, const Seeding& seeding,
                      const Plan& plan, const Options& options, const Progress& progress) {
  RegionResult result;
  const Greys<E> greys(executor, image, plan);
  CueSources sources{.greys = greys.view(), .scales = {plan.gap, plan.growth, RangeOfSight(plan)}};
  progress.Report(0.05);

  std::vector<HostBuffer<Nearby>> outlines;
  std::deque<CarriedShape<E>> shapes;
  for (const Stack& stack : plan.stacks) {
    outlines.push_back(FindOutlines(plan, stack, image.shape, seeding.seeds));
    shapes.emplace_back(executor, plan, stack, outlines.back(), greys.view());
    sources.stacks[sources.stack_count++] = shapes.back().view();
    progress.Report(0.05 + 0.15 * sources.stack_count / plan.stacks.size());
  }

  const LatticeSeeds seeds = SeedLattice(plan, image.shape, seeding);
  result.choices.walks = PlanWalks(plan, seeds, options.walks, options.steps);
  auto hits =
      CountHits(executor, greys.view(), plan, seeds, result.choices.walks, progress.Part(0.2, 0.5));

  const std::vector<Example> examples =
      plan.stacks.empty() ? ExamplesFromScribbles(plan, image.shape, seeding.seeds)
                          : ExamplesFromSlices(plan, outlines);
  const HostBuffer<Features> features = internal::FeaturesOf(executor, examples, greys.view());
  const std::span all_features(features.data(), features.size());
  sources.scales.noise = UsualRoughness(all_features);
  // One model without each fold, and the last with both.
  const bool can_hide = plan.CanHideSlices();
  std::array<Appearance, kFolds + 1> models;
  CpuExecutor().ForEach(kFolds + 1, [&](int64_t hidden) {
    if (!can_hide && hidden != kFolds) return;
    models[hidden] = LearnAppearance(plan, examples, all_features, hidden);
  });
  progress.Report(0.6);

  std::vector<Trial> trials;
  for (int fold = 0; fold < kFolds && can_hide; ++fold) {
    internal::WithSources(
        executor, sources, models[fold], hits[1 - fold].view(), [&](const CueSources& blind) {
          internal::AddTrials(executor, HiddenExamples(examples, fold), blind, trials);
        });
  }
  result.choices.weights = can_hide || plan.stacks.empty() ? FitWeights(trials) : kLoneSliceWeights;

  MergeHits(executor, std::as_const(hits[1]).view(), hits[0].view());
  hits[1] = {};
  internal::WithSources(
      executor, sources, models[kFolds], hits[0].view(), [&](const CueSources& full) {
        const auto verdicts = JudgeRegion(executor, Judge(full, result.choices.weights, plan), plan,
                                          progress.Part(0.6, 0.95));
        const Smoothed smoothed(verdicts.view(), plan);
        result.doubts = SampleDoubts(executor, smoothed, full, plan, image.shape);
        TakeLabels(executor, smoothed, options.uncertainty, result);
      });
  return result;
}

}  // namespace tomoseg::fusion
