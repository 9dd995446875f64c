#pragma once

// The parameters of each layer, from coarse to fine (Section II-D and Algorithm 2). Layers count
// from 0 here and from 1 in the paper.

#include <cmath>

#include "engine/vertebra/carving/box_grid.h"

namespace tomoseg::carving {

inline constexpr int kCoarseLayers = 2;

/// S_j, the step of the clusters' grid, which is also the layer's inner thickness I_j. It is a
/// length, as in Algorithms 1 and 2; the text at Eq. 2 calls it a number of voxels.
TOMOSEG_HOST_DEVICE inline double ClusterStepMm(int layer) {
  return layer == 0 ? 23 : layer == 1 ? 17 : 11;
}

/// O_j, the layer's outer thickness.
inline double OuterThicknessMm(int layer) {
  return layer == 0 ? 0 : (ClusterStepMm(layer - 1) + ClusterStepMm(layer)) / 2;
}

/// J. At least 3, unlike the paper, whose formula gives a box up to 40 mm high no layer at all.
TOMOSEG_HOST_DEVICE inline int LayerCount(const BoxGrid& grid) {
  const double rest_mm = grid.nz * kVoxelMm - ClusterStepMm(0) - ClusterStepMm(1);
  const int count = static_cast<int>(std::ceil(rest_mm / ClusterStepMm(kCoarseLayers)));
  return count > kCoarseLayers ? count : kCoarseLayers + 1;
}

/// m_j, which falls linearly from 100 in the first layer to 70 in the last.
TOMOSEG_HOST_DEVICE inline float CompactnessHu(int layer, int layer_count) {
  return 100 - 30 * static_cast<float>(layer) / static_cast<float>(layer_count - 1);
}

}  // namespace tomoseg::carving
