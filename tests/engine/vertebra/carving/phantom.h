#pragma once

// A vertebra made of cylinders, whose true shape is known at any place.

#include <cmath>
#include <vector>

#include "engine/core/random.h"
#include "engine/vertebra/carving/carving.h"

namespace tomoseg::carving {

enum class Tissue { kSoft, kCanal, kMarrow, kCortex };

/// A turn about one axis.
inline Affine Turn(int axis, double degrees) {
  const double angle = degrees * M_PI / 180;
  const int u = (axis + 1) % 3;
  const int v = (axis + 2) % 3;
  Affine turn;
  turn.steps[u][u] = turn.steps[v][v] = std::cos(angle);
  turn.steps[u][v] = std::sin(angle);
  turn.steps[v][u] = -std::sin(angle);
  return turn;
}

inline VertebraBox UprightBox(Vec3 corner_mm, Vec3 size_mm, Label label = 1) {
  return {{Affine::Scaling(size_mm).steps, corner_mm}, label};
}

struct PhantomVertebra {
  /// Places the vertebra, whose body and arch lie along y around the origin.
  Affine pose;
  Label label = 1;

  Tissue At(Vec3 patient_mm) const {
    const Vec3 at = pose.Inverse()(patient_mm);
    const double from_body = std::hypot(at.x, at.y + 11);
    const double from_canal = std::hypot(at.x, at.y - 14);
    if (from_body < 14 && std::abs(at.z) < 9) return Tissue::kMarrow;
    if (from_body < 17 && std::abs(at.z) < 12) return Tissue::kCortex;
    if (std::abs(at.z) >= 8 || from_canal >= 14) return Tissue::kSoft;
    return from_canal < 8 ? Tissue::kCanal : Tissue::kCortex;
  }

  VertebraBox Box() const {
    return {pose * UprightBox({-24, -33, -17}, {48, 66, 34}).unit_cube_to_patient, label};
  }
};

struct Phantom {
  std::vector<PhantomVertebra> vertebrae = {{}};
  /// The scan's grid, whose middle is the patient's origin.
  Shape shape = {{64, 80, 56, 1}};
  Affine axes = {};
  /// Soft tissue to the patient's left of this is air.
  double lung_from_x_mm = HUGE_VAL;
  double marrow_hu = 60;
  uint64_t seed = 1;

  Geometry ScanGeometry() const {
    const Vec3 middle = (ToVec3(shape.size) - Vec3{1, 1, 1}) * 0.5;
    return {.to_patient = {axes.steps, axes.Direction(middle) * -1}};
  }

  /// With uniform noise of 60 HU either way.
  template <typename T = int16_t>
  Volume<T> Scan() const {
    auto scan = Volume<T>::Zeros(shape, ScanGeometry());
    for (int64_t i = 0; i < shape.Count(); ++i) {
      const Vec3 at = scan.geometry.to_patient(ToVec3(shape.At(i)));
      double hu = at.x > lung_from_x_mm ? -900 : 30;
      for (const PhantomVertebra& vertebra : vertebrae) {
        const Tissue tissue = vertebra.At(at);
        if (tissue == Tissue::kMarrow) hu = marrow_hu;
        if (tissue == Tissue::kCortex) hu = 700;
      }
      scan.voxels[i] = static_cast<T>(std::round(hu + 120 * (RandomUnit(seed, i) - 0.5)));
    }
    return scan;
  }

  std::vector<VertebraBox> Boxes() const {
    std::vector<VertebraBox> boxes;
    boxes.reserve(vertebrae.size());
    for (const PhantomVertebra& vertebra : vertebrae) boxes.push_back(vertebra.Box());
    return boxes;
  }
};

/// Two vertebrae 30 mm apart, so that their boxes overlap.
inline Phantom TwoVertebrae() {
  return {.vertebrae = {{{.origin = {0, 0, 15}}, 101}, {{.origin = {0, 0, -15}}, 102}},
          .shape = {{56, 72, 72, 1}}};
}

}  // namespace tomoseg::carving
