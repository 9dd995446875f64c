#pragma once

// The paper's second step (Section III): from the coarse shape to a class for each voxel.

#include <cstdint>
#include <vector>

#include "engine/core/progress.h"
#include "engine/vertebra/carving/morphology.h"
#include "engine/vertebra/carving/sem.h"
#include "engine/vertebra/carving/spiral.h"

namespace tomoseg::carving {

inline constexpr double kRegionBallDiameterMm = 10;
/// Darker than any fat.
inline constexpr int kAirBelowHu = -200;

/// The coarse shape with a margin of soft tissue. Unlike the paper, air is left out: even clamped,
/// the lung beside a thoracic vertebra is uniform enough to take one of the two classes.
template <Executor E>
Mask<E> RegionOfInterest(const Batch<E>& batch, const Image<E>& image, const Mask<E>& coarse) {
  const Mask<E> dilated = Dilate(batch, coarse, kRegionBallDiameterMm);
  const BitRow* rows = dilated.data();
  const int16_t* hu = image.data();
  return batch.MaskOf([=] TOMOSEG_HOST_DEVICE(const RowSite& at) {
    const auto is_air = [&](int x) { return hu[at.Voxel() + x] < kAirBelowHu; };
    return rows[at.Row()] - BitRow::Where(at.grid.nx, is_air);
  });
}

/// What the chain observes at each step of `spiral`.
template <Executor E>
BufferOf<E, Level> Observe(E& executor, const Image<E>& image, const Spiral<E>& spiral) {
  auto observations = executor.template Allocate<Level>(spiral.voxels.size());
  Level* levels = observations.data();
  const int16_t* hu = image.data();
  const uint32_t* voxels = spiral.voxels.data();
  executor.ForEach(observations.size(),
                   [=] TOMOSEG_HOST_DEVICE(int64_t t) { levels[t] = LevelOf(hu[voxels[t]]); });
  return observations;
}

/// Rebuilds the volumes along the spiral, from the MPM estimate of each chain that holds bone.
template <Executor E>
Mask<E> RebuildBone(const Batch<E>& batch, const Spiral<E>& spiral,
                    const ChainSegmentation<E>& segmentation) {
  std::vector<ChainExtent> chains = spiral.chains;
  for (size_t chain = 0; chain < chains.size(); ++chain) {
    if (!HoldsBone(segmentation.models[chain])) chains[chain].steps = 0;
  }
  auto classes = batch.template PerVoxel<uint8_t>();
  uint8_t* is_bone = classes.data();
  const uint32_t* voxels = spiral.voxels.data();
  const float* probability = segmentation.bone_probability.data();
  ForEachSegment(batch.executor(), chains, [=] TOMOSEG_HOST_DEVICE(const SegmentSite& at) {
    for (int64_t t = at.first; t < at.first + at.steps; ++t) {
      is_bone[voxels[t]] = IsMostProbablyBone(probability[t]);
    }
  });
  return batch.MaskOf([=] TOMOSEG_HOST_DEVICE(const RowSite& at) {
    return BitRow::Where(at.grid.nx, [&](int x) { return is_bone[at.Voxel() + x] != 0; });
  });
}

template <Executor E>
struct DenseBone {
  Mask<E> mask;
  /// What SEM estimated in each box.
  std::vector<ChainModel> models;
};

/// The voxels in and around the `coarse` shape that the hidden Markov chain takes for bone.
template <Executor E>
DenseBone<E> RefineByChain(const Batch<E>& batch, const Image<E>& image, const Mask<E>& coarse,
                           const Progress& progress) {
  E& executor = batch.executor();
  const Spiral<E> spiral = SpiralThrough(batch, RegionOfInterest(batch, image, coarse));
  progress.Report(0);
  const auto levels = Observe(executor, image, spiral);
  const auto segmentation = SegmentChains(executor, spiral.chains, levels, progress);
  return {RebuildBone(batch, spiral, segmentation), segmentation.models};
}

}  // namespace tomoseg::carving
