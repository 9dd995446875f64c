#pragma once

// The definition of LearnCues.

#include <algorithm>
#include <bit>
#include <deque>
#include <memory>
#include <vector>

#include "engine/cpu/executor.h"
#include "engine/fusion/fusion.h"
#include "engine/fusion/labelling.h"

namespace tomoseg::fusion {
namespace internal {

template <Executor E>
HostBuffer<Features> FeaturesOf(E& executor, std::span<const Example> examples,
                                const Greys<E>& greys) {
  std::vector<FineFeatures> host_fine(examples.size());
  CpuExecutor().ForEach(std::ssize(examples), [&](int64_t i) {
    const auto cube = greys.Around(examples[i].at);
    host_fine[i] = FineFeaturesAt({{cube.data(), {3, 3, 3}}, 0}, {1, 1, 1});
  });
  const auto borrowed = executor.Borrow(examples);
  const auto borrowed_fine = executor.Borrow(std::span<const FineFeatures>(host_fine));
  auto buffer = executor.template Allocate<Features>(std::ssize(examples));
  const Example* in = borrowed.data();
  const FineFeatures* fine = borrowed_fine.data();
  const GreysView lattice = greys.view();
  Features* out = buffer.data();
  executor.ForEach(buffer.size(), [=] TOMOSEG_HOST_DEVICE(int64_t i) {
    out[i] = FeaturesAt(lattice, in[i].at, fine[i]);
  });
  return executor.ToHost(std::move(buffer));
}

/// Predicts the examples from the slices around theirs. The walks and the appearance in `sources`
/// have not seen their fold.
template <Executor E>
void AddTrials(E& executor, std::span<const Example> examples, const Greys<E>& greys,
               const CueSources& sources, std::vector<Trial>& trials) {
  const HostBuffer<Features> host_features = FeaturesOf(executor, examples, greys);
  const auto borrowed_features = executor.Borrow(std::span(host_features.data(), examples.size()));
  const Features* features = borrowed_features.data();
  const auto borrowed = executor.Borrow(examples);
  auto buffer = executor.template Allocate<Trial>(std::ssize(examples));
  const Example* in = borrowed.data();
  Trial* out = buffer.data();
  executor.ForEach(buffer.size(), [=] TOMOSEG_HOST_DEVICE(int64_t i) {
    if (sources.SeedAt(in[i].at, in[i].stack) != nullptr) return;
    Candidates candidates = sources.Gather(in[i].at);
    if (candidates.count < 2) return;
    sources.AddAppearance(features[i], candidates);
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

template <Executor E>
class LabellerOn final : public Labeller {
 public:
  LabellerOn(E& executor, const VolumeView& image, const Seeding& seeding, const Plan& plan,
             const Options& options, const Progress& progress)
      : executor_(executor),
        image_(image.shape),
        plan_(plan),
        uncertainty_(options.uncertainty),
        greys_(executor, image, plan, progress.Part(0, 0.1)),
        sources_{.greys = greys_.view(), .scales = {plan.gap, plan.growth, RangeOfSight(plan)}} {
    CarryShapes(seeding, progress.Part(0.1, 0.35));

    const LatticeSeeds seeds = SeedLattice(plan, image_, seeding);
    choices_.walks = PlanWalks(plan, seeds, options.walks, options.steps);
    auto hits =
        CountHits(executor, greys_.view(), plan, seeds, choices_.walks, progress.Part(0.35, 0.85));

    const std::vector<Example> examples = plan.stacks.empty()
                                              ? ExamplesFromScribbles(plan, image_, seeding.seeds)
                                              : ExamplesFromSlices(plan, outlines_);
    auto models = LearnAppearances(examples);
    choices_.weights = Weigh(examples, models, hits);

    MergeHits(executor, std::as_const(hits[1]).view(), hits[0].view());
    hits_ = std::move(hits[0]);
    model_ = std::move(models[kFolds]);
  }

  const Choices& choices() const override { return choices_; }

  uint64_t Fingerprint() const override {
    uint64_t hash = 0;
    const auto add = [&](const auto& floats) {
      for (const uint32_t bits : std::bit_cast<std::array<uint32_t, sizeof(floats) / 4>>(floats)) {
        hash = RandomBits(hash, bits);
      }
    };
    add(choices_.weights);
    add(model_.trunk);
    for (const Label label : plan_.labels) add(model_.heads[label]);
    return hash;
  }

  LabelledPlanes LabelPlanes(int begin, int end, const Progress& progress) override {
    // A label hears the verdicts on the planes beside it, and a verdict on an odd plane those on
    // the even ones beside that. Each of them looks at one more plane of grey values.
    const Int3 size = plan_.Size();
    const int first_heard = std::max(begin - 1, 0);
    const int first = first_heard / 2 * 2;
    const int last = std::min((end + 1) / 2 * 2, size[2] - 1);
    const int first_grey = std::max(first - 1, 0);
    const auto voxels = greys_.Voxels(executor_, first_grey, std::min(last + 2, size[2]));
    Raster<E, Verdict> verdicts(executor_, {size[0], size[1], last + 1 - first});
    const VerdictSlab slab{verdicts.view(), first};
    return WithSources(executor_, sources_, model_, hits_.view(), [&](const CueSources& full) {
      JudgeSlab(executor_, Judge(full, choices_.weights, {voxels.view(), first_grey}, plan_), plan_,
                slab, first_heard, progress);
      const Smoothed smoothed(slab, plan_);
      LabelledPlanes planes = TakeLabels(executor_, smoothed, begin, end, uncertainty_);
      planes.doubts = SampleDoubts(executor_, smoothed, full, plan_, image_, begin, end);
      return planes;
    });
  }

 private:
  /// One without each fold, and the last with both.
  using Models = std::array<Appearance, kFolds + 1>;

  void CarryShapes(const Seeding& seeding, const Progress& progress) {
    for (const Stack& stack : plan_.stacks) {
      outlines_.push_back(FindOutlines(plan_, stack, image_, seeding.seeds));
      shapes_.emplace_back(executor_, plan_, stack, outlines_.back(), greys_.view());
      sources_.stacks[sources_.stack_count++] = shapes_.back().view();
      progress.Report(1.0 * sources_.stack_count / plan_.stacks.size());
    }
  }

  Models LearnAppearances(std::span<const Example> examples) {
    const HostBuffer<Features> buffer = FeaturesOf(executor_, examples, greys_);
    const std::span features(buffer.data(), buffer.size());
    sources_.scales.noise = UsualRoughness(features);
    Models models;
    CpuExecutor().ForEach(kFolds + 1, [&](int64_t hidden) {
      if (hidden != kFolds && !plan_.CanHideSlices()) return;
      models[hidden] = LearnAppearance(plan_, examples, features, hidden);
    });
    return models;
  }

  CueWeights Weigh(std::span<const Example> examples, const Models& models,
                   const std::array<Raster<E, TopHits>, kFolds>& hits) {
    if (plan_.stacks.empty()) return FitWeights({});
    if (!plan_.CanHideSlices()) return kLoneSliceWeights;
    std::vector<Trial> trials;
    for (int fold = 0; fold < kFolds; ++fold) {
      WithSources(executor_, sources_, models[fold], hits[1 - fold].view(),
                  [&](const CueSources& blind) {
                    AddTrials(executor_, HiddenExamples(examples, fold), greys_, blind, trials);
                  });
    }
    return FitWeights(trials);
  }

  E& executor_;
  Shape image_;
  const Plan& plan_;
  bool uncertainty_;

  Greys<E> greys_;
  std::vector<HostBuffer<Nearby>> outlines_;
  std::deque<CarriedShape<E>> shapes_;
  /// With no model and no hits.
  CueSources sources_;
  Raster<E, TopHits> hits_;
  Appearance model_;
  Choices choices_;
};

}  // namespace internal

template <Executor E>
std::unique_ptr<Labeller> LearnCues(E& executor, const VolumeView& image, const Seeding& seeding,
                                    const Plan& plan, const Options& options,
                                    const Progress& progress) {
  return std::make_unique<internal::LabellerOn<E>>(executor, image, seeding, plan, options,
                                                   progress);
}

}  // namespace tomoseg::fusion
