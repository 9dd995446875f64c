#pragma once

// The default method. Three cues say which label a voxel has: the random walks, the outlines of the
// seeded slices as the optical flow carries them, and an appearance that is learned from the seeds.
// They are weighed by how well they predict seeded slices that are hidden from them. docs/auto.md
// describes it.

#include <memory>
#include <vector>

#include "engine/core/executor.h"
#include "engine/core/progress.h"
#include "engine/fusion/plan.h"
#include "engine/fusion/weights.h"
#include "engine/walk/options.h"

namespace tomoseg::fusion {

struct Options {
  /// As in WalkOptions, but from each block of the lattice; chosen if 0.
  int walks = 0;
  int steps = 0;
  bool uncertainty = false;
};

/// One of an even sample of the voxels that are no seeds.
struct Doubt {
  /// Into the image.
  int64_t index;
  /// The number of voxels that it stands for.
  float voxels;
  /// The chance that `rival` is right and `label` wrong.
  float chance;
  Label label;
  Label rival;
};

struct Choices {
  CueWeights weights;
  WalkOptions walks;
};

/// What the method finds in some planes of a plan's region. The seeds are not yet drawn in.
struct LabelledPlanes {
  HostBuffer<Label> labels;
  /// If asked for: the runner-up's chance over the winner's.
  HostBuffer<float> uncertainty;
  /// Their chances are a guess unless the plan could hide slices.
  std::vector<Doubt> doubts;
};

/// All that has been learned about a region. It holds nothing at the size of the voxels.
class Labeller {
 public:
  virtual ~Labeller() = default;

  virtual const Choices& choices() const = 0;
  /// Stands for what was trained and fitted.
  virtual uint64_t Fingerprint() const = 0;
  /// The planes along z from `begin` up to `end`, which count from the region's start. No voxel
  /// depends on how the region is cut.
  virtual LabelledPlanes LabelPlanes(int begin, int end, const Progress& progress) = 0;
};

/// The most planes to ask a Labeller for at once.
int PlanesInSlab(const Shape& image);

/// The most memory that the method holds on its device, and on the host beside the image and seeds.
struct Memory {
  int64_t device_bytes = 0;
  int64_t host_bytes = 0;
};
Memory MemoryOf(const Plan& plan, const VolumeInfo& image, bool uncertainty);

/// `image` is 2D or 3D, and must outlive the result, as must the executor and the plan. The labels
/// are the same on every device and thread count. Instantiated for CpuExecutor and CudaExecutor.
template <Executor E>
std::unique_ptr<Labeller> LearnCues(E& executor, const VolumeView& image, const Seeding& seeding,
                                    const Plan& plan, const Options& options,
                                    const Progress& progress);

}  // namespace tomoseg::fusion
