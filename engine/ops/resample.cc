#include "engine/ops/resample.h"

#include <algorithm>
#include <vector>

#include "engine/ops/region.h"

namespace tomoseg {
namespace {

/// Where to sample around a new voxel's centre, in the image's voxels.
std::vector<Vec3> SampleOffsets(const Affine& to_image) {
  constexpr double kInterpolationWidth = 2;
  constexpr double kMostPerAxis = 4;
  Shape counts;
  for (int axis = 0; axis < 3; ++axis) {
    const double needed = std::ceil(Norm(to_image.steps[axis]) / kInterpolationWidth);
    counts.size[axis] = static_cast<int64_t>(std::clamp(needed, 1.0, kMostPerAxis));
  }
  std::vector<Vec3> offsets;
  ForEachPoint(Region::Of(counts), [&](const Point& at) {
    Vec3 offset;
    for (int axis = 0; axis < 3; ++axis) offset[axis] = (at[axis] + 0.5) / counts[axis] - 0.5;
    offsets.push_back(to_image.Direction(offset));
  });
  return offsets;
}

}  // namespace

Volume<float> Resample(const VolumeView& image, const Shape& shape, const Affine& to_patient,
                       float lowest) {
  constexpr float kHighest = 1e30F;  // An infinity would interpolate to NaN.
  auto result = Volume<float>::Zeros(shape, {to_patient});
  const Affine to_image = image.geometry.to_patient.Inverse() * to_patient;
  const std::vector<Vec3> offsets = SampleOffsets(to_image);
  image.Visit([&](const auto* voxels) {
    const auto read = [&](int64_t index) {
      return std::min(std::max(lowest, static_cast<float>(voxels[index])), kHighest);
    };
    ForEachPointInParallel(Region::Of(shape), [&](const Point& at) {
      const Vec3 centre = to_image(ToVec3(at));
      float sum = 0;
      for (const Vec3 offset : offsets)
        sum += Trilinear(image.shape, centre + offset, lowest, read);
      result[at] = sum / static_cast<float>(offsets.size());
    });
  });
  return result;
}

}  // namespace tomoseg
