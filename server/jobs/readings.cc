#include "server/jobs/readings.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "base/error.h"
#include "engine/core/volume.h"

namespace tomoseg {
namespace {

void CheckRaw(const v1::RawLayout& raw) {
  if (raw.size_size() < 2 || raw.size_size() > kMaxAxes) {
    throw Refusal("raw voxels need a shape of 2 to 4 sizes");
  }
  VoxelTypeNamed(raw.voxel_type());
  // So that no count of bytes can overflow.
  constexpr double kMost = 0x1p56;
  double values = std::max(raw.channels(), 1U);
  for (const uint64_t size : raw.size()) values *= size;
  if (values == 0) throw Refusal("the raw shape gives an axis no voxels");
  if (values > kMost || raw.header_bytes() > kMost || raw.channels() > UINT16_MAX) {
    throw Refusal("the raw layout is larger than any file");
  }
}

void CheckPlacement(const v1::Placement& placement) {
  const auto all_below = [](const auto& numbers, double most) {
    return std::ranges::all_of(numbers, [=](double number) { return std::abs(number) < most; });
  };
  const auto& spacing = placement.spacing_mm();
  if (spacing.size() < 2 || spacing.size() > 3 || !all_below(spacing, 1e12) ||
      std::ranges::min(spacing) < 1e-12) {
    throw Refusal("a spacing is 2 or 3 lengths above 0");
  }
  const auto& origin = placement.origin_mm();
  if ((!origin.empty() && origin.size() != 3) || !all_below(origin, 1e15)) {
    throw Refusal("an origin is 3 numbers");
  }
  if (placement.time_step_s() < 0 || !std::isfinite(placement.time_step_s())) {
    throw Refusal("a time step is a number of seconds from 0");
  }
  const auto& numbers = placement.directions();
  if (numbers.empty()) return;
  Affine axes;
  for (int i = 0; i < std::min(numbers.size(), 9); ++i) axes.steps[i / 3][i % 3] = numbers[i];
  const auto is_unit = [](Vec3 axis) { return std::abs(Norm(axis) - 1) < 0.01; };
  if (numbers.size() != 9 || !std::ranges::all_of(axes.steps, is_unit) ||
      std::abs(axes.Determinant()) < 0.01) {
    throw Refusal("the directions are 3 unit vectors that span space, as 9 numbers");
  }
}

void CheckLegend(const v1::Reading& reading) {
  std::set<uint32_t> labels;
  for (const v1::LabelStyle& style : reading.legend()) {
    if (style.label() >= kLabelCount || !labels.insert(style.label()).second) {
      throw Refusal("a legend lists labels from 0 to 65,535, each at most once");
    }
    const std::string& colour = style.colour();
    if (!colour.empty() && (colour.size() != 7 || !colour.starts_with('#') ||
                            colour.find_first_not_of("0123456789abcdefABCDEF", 1) != colour.npos)) {
      throw Refusal(fmt::format("the colour of label {} is not written #rrggbb", style.label()));
    }
  }
  if (reading.ByteSizeLong() > kMaxLegendBytes) throw Refusal("the legend is over 1 MiB");
}

}  // namespace

const v1::Reading& ReadingOf(const v1::JobSpec& spec, const std::string& role) {
  const auto found = std::ranges::find(spec.readings(), role, &v1::Reading::role);
  return found != spec.readings().end() ? *found : v1::Reading::default_instance();
}

VoxelType VoxelTypeNamed(const std::string& name) {
  std::vector<std::string_view> names;
  for (int number = 0; number < kVoxelTypeCount; ++number) {
    const auto type = static_cast<VoxelType>(number);
    if (names.emplace_back(NameOf(type)) == name) return type;
  }
  throw Refusal(fmt::format("raw voxels need a voxel type: {}", fmt::join(names, ", ")));
}

void CheckReadings(const v1::JobSpec& spec) {
  std::set<std::string> unread;
  for (const v1::Input& input : spec.inputs()) unread.insert(input.role());
  for (const v1::Reading& reading : spec.readings()) {
    if (unread.erase(reading.role()) == 0) {
      throw Refusal("each reading has the role of a volume that is sent, and no two the same");
    }
    const bool may_be_labels =
        reading.role() != "image" || spec.has_convert() || spec.has_inspect();
    if (!may_be_labels && reading.legend_size() + reading.segments_size() > 0) {
      throw Refusal("a legend and a choice of segments are for labels, not for the image");
    }
    if (reading.has_raw()) CheckRaw(reading.raw());
    if (reading.has_placement()) CheckPlacement(reading.placement());
    CheckLegend(reading);
  }
}

}  // namespace tomoseg
