#pragma once

// From the chain's dense bone to the whole bone. The paper stops before this, with the marrow of
// the body left out (its Fig. 6a).

#include <span>

#include "engine/vertebra/carving/chain_model.h"
#include "engine/vertebra/carving/flood.h"
#include "engine/vertebra/carving/morphology.h"

namespace tomoseg::carving {

/// Marrow is what a ball of this size cannot reach: it is wider than most gaps in a thin cortex.
inline constexpr double kGapBallMm = 6;
/// A ball that still passes along the spinal canal.
inline constexpr double kCanalBallMm = 10;
/// A voxel with the six that share its faces.
inline constexpr double kNeighbourBallMm = 2 * kVoxelMm;

/// `solid`, with all that a ball cannot reach from outside: a closing that also fills the holes
/// which its dilation seals.
template <Executor E>
Mask<E> Enclose(const Batch<E>& batch, const Mask<E>& solid, double ball_mm) {
  const Mask<E> dilated = Dilate(batch, solid, ball_mm);
  const Mask<E> filled = Combine(batch, SetOperation::kUnion, dilated, Holes(batch, dilated));
  return Combine(batch, SetOperation::kUnion, solid, Erode(batch, filled, ball_mm));
}

/// Adds the marrow to `bone`, and leaves the canal open.
///
/// Specks, the pieces of `bone` that are all surface, are the remains of a thin cortex in some
/// places and noise in others. They help to seal the marrow, but never block the canal's ball.
template <Executor E>
Mask<E> FillMarrow(const Batch<E>& batch, const Mask<E>& bone) {
  const Mask<E> specks = Unreached(batch, bone, Erode(batch, bone, kNeighbourBallMm));
  const Mask<E> sturdy = Combine(batch, SetOperation::kDifference, bone, specks);
  return Combine(batch, SetOperation::kIntersection, Enclose(batch, bone, kGapBallMm),
                 Enclose(batch, sturdy, kCanalBallMm));
}

/// Drops the surface voxels that are nearer to soft tissue's mean than to bone's. Bone's wide
/// Gaussian claims even a faint blur, so the chain's border lies outside the true one.
template <Executor E>
Mask<E> TrimBlur(const Batch<E>& batch, const Image<E>& image, const Mask<E>& whole,
                 std::span<const ChainModel> host_models) {
  const Mask<E> eroded = Erode(batch, whole, kNeighbourBallMm);
  const auto device_models = batch.executor().Borrow(host_models);
  const ChainModel* models = device_models.data();
  const BitRow* inner = eroded.data();
  const BitRow* rows = whole.data();
  const int16_t* hu = image.data();
  return batch.MaskOf([=] TOMOSEG_HOST_DEVICE(const RowSite& at) {
    const double halfway_hu = (models[at.box].mean_hu[0] + models[at.box].mean_hu[1]) / 2;
    const BitRow bright =
        BitRow::Where(at.grid.nx, [&](int x) { return hu[at.Voxel() + x] >= halfway_hu; });
    return inner[at.Row()] | (rows[at.Row()] & bright);
  });
}

}  // namespace tomoseg::carving
