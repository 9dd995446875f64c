#pragma once

#include <array>
#include <cmath>
#include <optional>

#include "engine/core/host_device.h"
#include "engine/core/shape.h"

namespace tomoseg {

struct Vec3 {
  double x = 0, y = 0, z = 0;

  TOMOSEG_HOST_DEVICE double& operator[](int axis) { return axis == 0 ? x : axis == 1 ? y : z; }
  TOMOSEG_HOST_DEVICE double operator[](int axis) const {
    return axis == 0 ? x : axis == 1 ? y : z;
  }
  TOMOSEG_HOST_DEVICE Vec3 operator+(Vec3 b) const { return {x + b.x, y + b.y, z + b.z}; }
  TOMOSEG_HOST_DEVICE Vec3 operator-(Vec3 b) const { return {x - b.x, y - b.y, z - b.z}; }
  TOMOSEG_HOST_DEVICE Vec3 operator*(double k) const { return {x * k, y * k, z * k}; }
  bool operator==(const Vec3&) const = default;
};

TOMOSEG_HOST_DEVICE inline double Dot(Vec3 a, Vec3 b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
TOMOSEG_HOST_DEVICE inline double Norm(Vec3 a) { return std::sqrt(Dot(a, a)); }
TOMOSEG_HOST_DEVICE inline Vec3 Cross(Vec3 a, Vec3 b) {
  return {a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}
TOMOSEG_HOST_DEVICE inline Vec3 ToVec3(const Point& at) {
  return {static_cast<double>(at[0]), static_cast<double>(at[1]), static_cast<double>(at[2])};
}

/// The map p -> origin + p.x * steps[0] + p.y * steps[1] + p.z * steps[2].
struct Affine {
  std::array<Vec3, 3> steps = {Vec3{1, 0, 0}, Vec3{0, 1, 0}, Vec3{0, 0, 1}};
  Vec3 origin;

  TOMOSEG_HOST_DEVICE Vec3 Direction(Vec3 p) const {
    return steps[0] * p.x + steps[1] * p.y + steps[2] * p.z;
  }
  TOMOSEG_HOST_DEVICE Vec3 operator()(Vec3 p) const { return origin + Direction(p); }
  /// The map that applies `first` and then this one.
  Affine operator*(const Affine& first) const;
  Affine Inverse() const;
  double Determinant() const { return Dot(steps[0], Cross(steps[1], steps[2])); }

  static Affine Scaling(Vec3 factors);
  bool operator==(const Affine&) const = default;
};

/// Where a volume's voxels lie, and what its file said about that.
struct Geometry {
  /// How much the file stated. The rest of `to_patient` is a placeholder.
  enum class Known { kNothing, kSpacing, kPlacement };
  /// The unit of length in the file. An unstated one is taken for millimetres.
  enum class Unit { kUnstated, kMetre, kMillimetre, kMicrometre, kNanometre };

  /// From the index of a voxel to its centre, in millimetres towards the patient's left, back and
  /// head (DICOM's LPS).
  Affine to_patient;
  Known known = Known::kPlacement;
  Unit unit = Unit::kMillimetre;
  /// Whether common readers of the file ignore `unit` and take its numbers as they stand.
  bool unit_often_ignored = false;
  /// The number of axes that the file declared, which counts trailing axes of size 1.
  int declared_axes = 2;
  /// Zero if unknown.
  double time_step_s = 0;

  /// NIfTI's code for the space that `to_patient` leads into; 1 is the scanner's.
  int space_code = 1;
  /// A second placement that differs from the first: a NIfTI's qform beside its sform. Tools
  /// disagree on which counts, so results carry both.
  std::optional<Affine> to_scanner;

  double SpacingMm(int axis) const { return Norm(to_patient.steps[axis]); }
  double VoxelVolumeMm3() const { return std::abs(to_patient.Determinant()); }
};

double MillimetresPer(Geometry::Unit unit);

}  // namespace tomoseg
