#pragma once

// Segments vertebrae inside given boxes, by grey values alone: Courbot, Rust, Monfrini and Collet,
// "2-Step Robust Vertebra Segmentation", IPTA 2015. docs/carving.md lists our departures from it.

#include <cstdint>
#include <span>

#include "engine/core/executor.h"
#include "engine/core/progress.h"
#include "engine/core/volume.h"

namespace tomoseg {

/// A box around one vertebra. It may be tilted and may reach outside the scan; the order and the
/// direction of its edges do not matter.
struct VertebraBox {
  /// Maps [0, 1]^3 onto the box, in LPS millimetres.
  Affine unit_cube_to_patient;
  Label label = 0;

  Vec3 Centre() const { return unit_cube_to_patient({0.5, 0.5, 0.5}); }
};

/// Throws a Refusal if `ct` is no 3D volume in space, if the boxes are too many or too large, or if
/// one is degenerate, lies wholly outside the scan, or has label 0 or another's label.
void CheckVertebraBoxes(const VolumeInfo& ct, std::span<const VertebraBox> boxes);

/// The most that CarveVertebrae allocates on its device, with the result and a copy of the scan.
/// Refuses what CheckVertebraBoxes refuses.
int64_t CarvingMemoryBytes(const VolumeInfo& ct, std::span<const VertebraBox> boxes);

/// Labels the vertebra in each box, on the grid of `ct`, whose values are Hounsfield units.
///
/// A voxel that several boxes claim goes to the one whose centre is nearest, and then to the lowest
/// label. A box that holds no bone leaves its label out of the result. Refuses what
/// CheckVertebraBoxes refuses. Instantiated for CpuExecutor and CudaExecutor.
template <Executor E>
Volume<Label> CarveVertebrae(E& executor, const VolumeView& ct, std::span<const VertebraBox> boxes,
                             const Progress& progress);

}  // namespace tomoseg
