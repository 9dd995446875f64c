#pragma once

#include <array>
#include <memory>

#include "engine/core/volume.h"

namespace tomoseg {

/// The network that finds and separates vertebrae; model/README.md is its model card. It keeps its
/// buffers between runs, and serves one thread at a time.
class Network {
 public:
  /// What it says of 2 x 2 x 2 voxels.
  struct Cell {
    /// For the voxel 4 z + 2 y + x, the logit that it is vertebra.
    std::array<float, 8> logits;
    /// The way from the cell's centre to its vertebra's centroid, in kOffsetUnitVoxels.
    std::array<float, 3> offset;
  };

  static constexpr double kOffsetUnitVoxels = 20 / 1.5;
  static constexpr int kSideMultiple = 8;
  /// What it was taught to see beyond a scan's edge.
  static constexpr float kAirHu = -1024;

  virtual ~Network() = default;

  /// `hu` has cubic voxels of about 1.5 mm, with y towards the patient's back and z towards the
  /// head. Each of its sides is a multiple of kSideMultiple.
  virtual Volume<Cell> Run(const Volume<float>& hu) = 0;
};

/// Defined in engine/cpu.
std::unique_ptr<Network> MakeCpuNetwork();

/// Whether the build has CUDA and cuDNN, and cuDNN's library is installed. Defined in gpu.
bool CudaNetworkIsAvailable();
/// Runs on the calling thread's current GPU. Throws a Refusal unless CudaNetworkIsAvailable().
std::unique_ptr<Network> MakeCudaNetwork();

}  // namespace tomoseg
