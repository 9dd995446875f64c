#pragma once

// Unsupervised segmentation of chains: SEM estimates each chain's model, and MPM its classes
// (Section III).

#include <algorithm>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "engine/core/progress.h"
#include "engine/vertebra/carving/chain_model.h"
#include "engine/vertebra/carving/chains.h"
#include "engine/vertebra/carving/forward_backward.h"

namespace tomoseg::carving {

/// The paper judges convergence by the MPM estimates and gives no figures. A chain has converged
/// once an iteration changes the class of at most this share of its steps.
inline constexpr double kConvergedShare = 0.002;
inline constexpr int kMostSemIterations = 20;

template <typename Atomics>
TOMOSEG_HOST_DEVICE void AddCounts(ChainCounts& total, const ChainCounts& part) {
  const auto add = [](uint64_t& sum, uint64_t amount) {
    if (amount != 0) Atomics::Add(&sum, amount);
  };
  for (int state = 0; state < 2; ++state) {
    add(total.transitions[0][state], part.transitions[0][state]);
    add(total.transitions[1][state], part.transitions[1][state]);
    add(total.level_sum[state], part.level_sum[state]);
    add(total.level_square_sum[state], part.level_square_sum[state]);
  }
  add(total.changed, part.changed);
}

/// SEM's expectation and stochastic steps, for each chain under its own model. Updates each step's
/// `bone_probability`, and returns each chain's counts over one draw, which `key` chooses.
template <Executor E>
HostBuffer<ChainCounts> DecodeChains(E& executor, std::span<const ChainExtent> chains,
                                     std::span<const ChainModel> models, const Level* levels,
                                     uint64_t key, float* bone_probability) {
  std::vector<ChainTables> host_tables(models.size());
  std::ranges::transform(models, host_tables.begin(), Tabulate);
  const auto device_tables = executor.Borrow(std::span<const ChainTables>(host_tables));
  const auto device_chains = executor.Borrow(chains);
  const int64_t per_chain = MostSegments(chains);
  auto all_segments = executor.template Allocate<Segment>(std::ssize(chains) * per_chain);
  auto all_counts = executor.template Allocate<ChainCounts>(std::ssize(chains));
  const ChainTables* tables = device_tables.data();
  const ChainExtent* extents = device_chains.data();
  Segment* segments = all_segments.data();
  ChainCounts* counts = all_counts.data();

  ForEachSegment(executor, chains, [=] TOMOSEG_HOST_DEVICE(const SegmentSite& at) {
    segments[at.chain * per_chain + at.index].transfer =
        Transfer(tables[at.chain], levels + at.first, at.steps);
  });
  executor.ForEach(std::ssize(chains), [=] TOMOSEG_HOST_DEVICE(int64_t chain) {
    LinkSegments(tables[chain], segments + chain * per_chain, extents[chain].Segments(), key);
  });
  ForEachSegment(executor, chains, [=] TOMOSEG_HOST_DEVICE(const SegmentSite& at) {
    const ChainCounts part = DecodeSegment(
        tables[at.chain], segments[at.chain * per_chain + at.index], levels + at.first, at.steps,
        key, int64_t{at.index} * kSegmentSteps, bone_probability + at.first);
    AddCounts<typename E::Atomics>(counts[at.chain], part);
  });
  return executor.ToHost(std::move(all_counts));
}

/// kLevelCount counts for each chain.
template <Executor E>
HostBuffer<uint32_t> Histograms(E& executor, std::span<const ChainExtent> chains,
                                const Level* levels) {
  auto histograms = executor.template Allocate<uint32_t>(std::ssize(chains) * kLevelCount);
  uint32_t* bins = histograms.data();
  ForEachSegment(executor, chains, [=] TOMOSEG_HOST_DEVICE(const SegmentSite& at) {
    for (int t = 0; t < at.steps; ++t) {
      E::Atomics::Add(&bins[at.chain * kLevelCount + levels[at.first + t]], 1U);
    }
  });
  return executor.ToHost(std::move(histograms));
}

template <Executor E>
struct ChainSegmentation {
  std::vector<ChainModel> models;
  /// The posterior of each step under its chain's model.
  BufferOf<E, float> bone_probability;
};

/// Runs SEM on each chain until that chain has converged.
template <Executor E>
ChainSegmentation<E> SegmentChains(E& executor, std::vector<ChainExtent> chains,
                                   const BufferOf<E, Level>& levels, const Progress& progress) {
  ChainSegmentation<E> result{{}, executor.template Allocate<float>(levels.size())};
  const HostBuffer<uint32_t> histograms = Histograms(executor, chains, levels.data());
  for (size_t chain = 0; chain < chains.size(); ++chain) {
    result.models.push_back(InitialModel({histograms.data() + chain * kLevelCount, kLevelCount}));
  }
  for (int iteration = 1; MostSegments(chains) > 0; ++iteration) {
    const HostBuffer<ChainCounts> counts = DecodeChains(
        executor, chains, result.models, levels.data(), iteration, result.bone_probability.data());
    for (size_t chain = 0; chain < chains.size(); ++chain) {
      if (iteration == kMostSemIterations ||
          counts[chain].changed <= kConvergedShare * chains[chain].steps) {
        chains[chain].steps = 0;  // Later iterations pass it over.
      } else {
        result.models[chain] = Estimate(counts[chain]);
      }
    }
    progress.Report(1.0 * iteration / kMostSemIterations);
  }
  return result;
}

}  // namespace tomoseg::carving
