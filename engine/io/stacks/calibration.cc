#include "engine/io/stacks/calibration.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "engine/io/grid.h"
#include "engine/io/text.h"
#include "engine/io/units.h"

namespace tomoseg::stacks {
namespace {

constexpr double kMillimetresPerInch = 25.4;

double Rounded(double value, int digits) {
  return ParseNumber(fmt::format("{:.{}g}", value, digits)).value_or(0);
}

double PositiveOrZero(double value) { return std::isnormal(value) && value > 0 ? value : 0; }

/// Whether programs write this for a picture that nobody has measured. ITK writes 1 mm.
bool IsDefault(double spacing_mm) {
  constexpr auto kDotsPerInch =
      std::to_array<double>({1, 2.54, kMillimetresPerInch, 72, 75, 96, 100, 120, 144, 150, 180, 200,
                             240, 300, 600, 1200});
  return std::ranges::any_of(kDotsPerInch, [&](double dots) {
    return std::abs(spacing_mm * dots / kMillimetresPerInch - 1) < 5e-4;
  });
}

}  // namespace

Calibration FromResolution(std::array<double, 2> pixels_per_unit, std::string_view unit) {
  // A resolution is often a float, so the digits past the seventh are noise.
  constexpr int kDigits = 7;
  const LengthUnit parsed = ParseLengthUnit(unit).value_or(LengthUnit());
  Calibration calibration{.unit = parsed.nearest};
  for (int axis = 0; axis < 2; ++axis) {
    calibration.spacing_mm[axis] = Rounded(InMillimetres(1 / pixels_per_unit[axis], unit), kDigits);
  }
  const Vec3& spacing = calibration.spacing_mm;
  const bool is_for_printing =
      parsed.millimetres == 10 || parsed.millimetres == kMillimetresPerInch;
  if (spacing.x == 0 || spacing.y == 0) return {};
  if (is_for_printing && spacing.x == spacing.y && IsDefault(spacing.x)) return {};
  return calibration;
}

double InMillimetres(double length, std::string_view unit) {
  const std::optional<LengthUnit> parsed = unit.empty() ? LengthUnit() : ParseLengthUnit(unit);
  return parsed ? PositiveOrZero(length * parsed->millimetres) : 0;
}

double InSeconds(double time, std::string_view unit) {
  static const std::map<std::string, double> kSeconds = {
      {"", 1},        {"s", 1},       {"sec", 1},        {"second", 1},         {"ms", 1e-3},
      {"msec", 1e-3}, {"us", 1e-6},   {"\u00b5s", 1e-6}, {"millisecond", 1e-3}, {"ns", 1e-9},
      {"min", 60},    {"minute", 60}, {"h", 3600},       {"hr", 3600},          {"hour", 3600},
      {"d", 86400},   {"day", 86400}};
  std::string name = Lowercase(Trimmed(unit));
  if (name.size() > 3 && name.ends_with('s')) name.pop_back();
  return kSeconds.contains(name) ? PositiveOrZero(time * kSeconds.at(name)) : 0;
}

Geometry GeometryOf(const Calibration& calibration, const Shape& shape,
                    std::vector<std::string>& notes) {
  Vec3 spacing = calibration.spacing_mm;
  Geometry geometry{.known = Geometry::Known::kNothing,
                    .unit = Geometry::Unit::kUnstated,
                    .declared_axes = shape.Rank()};
  if (shape[kTimeAxis] > 1) geometry.time_step_s = calibration.time_step_s;
  if (spacing.x == 0 || spacing.y == 0) return geometry;
  if (spacing.z == 0 && shape[2] > 1) {
    notes.push_back(fmt::format(
        "the pixels measure {:g} by {:g} mm, but the distance between slices is not stated, so the "
        "spacing counts as unknown: give it with --spacing",
        spacing.x, spacing.y));
    return geometry;
  }
  if (spacing.z == 0) {
    spacing.z = MillimetresPer(calibration.unit);
  } else {
    geometry.declared_axes = std::max(geometry.declared_axes, 3);
  }
  geometry.to_patient = Affine::Scaling(spacing);
  geometry.known = Geometry::Known::kSpacing;
  geometry.unit = calibration.unit;
  return geometry;
}

Calibration CalibrationOf(const VolumeInfo& info) {
  const Geometry& geometry = info.geometry;
  Calibration calibration{.time_step_s = geometry.time_step_s};
  if (geometry.known == Geometry::Known::kNothing) return calibration;
  calibration.spacing_mm = SpacingsMm(geometry);
  if (DeclaredAxes(info) == 2) calibration.spacing_mm.z = 0;
  calibration.unit =
      geometry.unit == Geometry::Unit::kUnstated ? Geometry::Unit::kMillimetre : geometry.unit;
  return calibration;
}

double SpacingInUnit(const Calibration& calibration, int axis) {
  return Rounded(calibration.spacing_mm[axis] / MillimetresPer(calibration.unit), 12);
}

}  // namespace tomoseg::stacks
