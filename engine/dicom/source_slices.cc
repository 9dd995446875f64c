#include "engine/dicom/source_slices.h"

#include <cmath>
#include <stdexcept>

#include "engine/cpu/executor.h"

namespace tomoseg {
namespace {

/// Fills `plane` from one time point of `labels`. `to_label` leads from a pixel to a voxel.
template <typename T>
void SamplePlane(const T* labels, const Shape& shape, int64_t time, const Affine& to_label,
                 const Shape& source_shape, Label* plane) {
  for (int64_t y = 0; y < source_shape[1]; ++y) {
    for (int64_t x = 0; x < source_shape[0]; ++x, ++plane) {
      const Vec3 at = to_label(ToVec3({x, y}));
      const Point nearest = {std::llrint(at.x), std::llrint(at.y), std::llrint(at.z), time};
      // NOLINTNEXTLINE(bugprone-signed-char-misuse): int8 voxels are numbers.
      if (shape.Contains(nearest)) *plane = static_cast<Label>(labels[shape.Index(nearest)]);
    }
  }
}

}  // namespace

Volume<Label> OntoSourceSlices(const VolumeView& labels, const SourceSlices& source) {
  const int64_t slices = source.shape[2];
  if (labels.shape[kTimeAxis] != source.shape[kTimeAxis] ||
      std::ssize(source.slices) != slices * source.shape[kTimeAxis]) {
    throw std::invalid_argument("the labels and the source slices do not belong together");
  }
  const Vec3 first_mm = source.slices.front().position_mm;
  const Vec3 slice_step_mm =
      slices > 1 ? (source.slices[slices - 1].position_mm - first_mm) * (1.0 / (slices - 1))
                 : labels.geometry.to_patient.steps[2];
  const Geometry geometry{
      .to_patient = {{source.column_step_mm, source.row_step_mm, slice_step_mm}, first_mm},
      .time_step_s = labels.geometry.time_step_s};

  auto result = Volume<Label>::Zeros(source.shape, geometry);
  const Affine from_patient = labels.geometry.to_patient.Inverse();
  ParallelRanges(std::ssize(source.slices), [&](int64_t begin, int64_t end) {
    for (int64_t plane = begin; plane < end; ++plane) {
      const Affine to_patient{geometry.to_patient.steps, source.slices[plane].position_mm};
      labels.Visit([&](const auto* voxels) {
        SamplePlane(voxels, labels.shape, plane / slices, from_patient * to_patient, source.shape,
                    &result.voxels[plane * source.shape.Stride(2)]);
      });
    }
  });
  return result;
}

}  // namespace tomoseg
