#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "engine/core/random.h"
#include "engine/vertebra/spine.h"

namespace tomoseg {
namespace {

constexpr double kLongestScanMm = 3000;

void CheckGrid(const VolumeInfo& ct) {
  if (ct.shape[kTimeAxis] > 1) {
    throw Refusal(
        fmt::format("the image has {} time points, and vertebrae are found in a single one",
                    ct.shape[kTimeAxis]));
  }
  if (std::min({ct.shape[0], ct.shape[1], ct.shape[2]}) < 2) {
    throw Refusal("the image is a single slice, and vertebrae are found only in a 3D CT");
  }
  if (ct.geometry.known == Geometry::Known::kNothing) {
    throw Refusal("the image does not state its voxel size, which is needed to find vertebrae");
  }
  if (ct.geometry.known != Geometry::Known::kPlacement) {
    throw Refusal(
        "the image does not state how the patient lies, which is needed to find vertebrae");
  }
  if (!std::isnormal(ct.geometry.VoxelVolumeMm3())) {
    throw Refusal("the image's voxels have no volume");
  }
  for (int axis = 0; axis < 3; ++axis) {
    const double length_mm = ct.shape[axis] * ct.geometry.SpacingMm(axis);
    if (length_mm > kLongestScanMm) {
      throw Refusal(fmt::format("the image is {:.0f} mm long, too long for a patient", length_mm));
    }
  }
}

/// Any CT of a body has fat or air well below zero, and much of the rest near water. A tight crop
/// may have no air at all, so none is asked for.
bool LooksLikeHounsfieldUnits(const VolumeView& ct) {
  constexpr int kSamples = 200'000;
  double air = 0, negative = 0, tissue = 0, zero = 0, matter = 0;
  for (int sample = 0; sample < kSamples; ++sample) {
    const double hu = ct.Value(RandomBits(0, sample) % ct.shape.Count());
    air += hu < -800;
    negative += hu < -30;
    matter += hu > -500;
    tissue += hu > -200 && hu < 400;
    zero += std::abs(hu) < 3;
  }
  // An MR that was resampled or normalised dips below zero too, but its background is zero.
  const bool background_is_zero = zero > 0.25 * kSamples && air < 0.002 * kSamples;
  return negative > 0.002 * kSamples && tissue >= 0.3 * matter && !background_is_zero;
}

}  // namespace

void CheckIsCt(const VolumeView& ct) {
  CheckGrid(ct);
  if (BytesPer(ct.type) == 1) {
    throw Refusal("the image is not a CT in Hounsfield units: its voxels have only 8 bits");
  }
  if (!LooksLikeHounsfieldUnits(ct)) {
    throw Refusal(
        "the image is not a CT in Hounsfield units: it lacks fat or air below 0 and soft tissue "
        "near 0");
  }
}

}  // namespace tomoseg
