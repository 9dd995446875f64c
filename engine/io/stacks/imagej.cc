#include "engine/io/stacks/imagej.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <sstream>

#include "engine/io/stacks/calibration.h"
#include "engine/io/stacks/tiff_pixels.h"
#include "engine/io/units.h"

namespace tomoseg::stacks {
namespace {

/// ImageJ writes a letter beyond ASCII as Java does, as in "\u00B5m". The result is UTF-8.
std::string Unescaped(std::string text) {
  for (size_t at = 0; (at = text.find("\\u", at)) != std::string::npos && at + 6 <= text.size();) {
    unsigned code = 0;
    std::from_chars(&text[at + 2], &text[at + 6], code, 16);
    text.replace(
        at, 6,
        {static_cast<char>(0xc0 | (code >> 6 & 0x1f)), static_cast<char>(0x80 | (code & 0x3f))});
  }
  return text;
}

Fields FieldsOf(std::string_view description) {
  Fields fields;
  std::istringstream lines{std::string(description)};
  for (std::string line; std::getline(lines, line);) {
    if (const size_t equals = line.find('='); equals != std::string::npos) {
      fields.emplace(line.substr(0, equals), Trimmed(std::string_view(line).substr(equals + 1)));
    }
  }
  return fields;
}

double NumberOr(const Fields& fields, std::string_view key, double otherwise) {
  const double number = ParseNumber(ValueOf(fields, key)).value_or(otherwise);
  return std::isfinite(number) ? number : otherwise;
}

/// "unit" unless the axis has one of its own.
std::string UnitOf(const Fields& fields, std::string_view key) {
  constexpr size_t kLongestUnit = 64;
  return Unescaped(
      std::string(ValueOf(fields, fields.contains(key) ? key : "unit").substr(0, kLongestUnit)));
}

int64_t CountOf(const Fields& fields, std::string_view key) {
  const int64_t count =
      fields.contains(key) ? ParseInteger(fields.find(key)->second).value_or(0) : 1;
  if (count < 1) RefuseDamagedTiff();
  CheckPageCount(count);
  return count;
}

void Arrange(const Fields& fields, Stack& stack) {
  const int64_t channels = CountOf(fields, "channels");
  const int64_t frames = CountOf(fields, "frames");
  const int64_t slices = CountOf(fields, "slices");
  const int64_t images = CountOf(fields, "images");
  // Past 4 GB there is only one directory.
  if (stack.pages.size() == 1 && stack.pages[0].plain_offset) RepeatPage(images, stack);
  stack.axes = {{Role::kSlice, std::ssize(stack.pages)}};
  if (images > std::ssize(stack.pages)) CheckPagesAnnounced(images, stack);
  // 48-bit RGB counts its samples as channels.
  const bool are_samples =
      channels == stack.pages[0].format.samples && slices * frames == std::ssize(stack.pages);
  const int64_t paged_channels = are_samples ? 1 : channels;
  if (paged_channels == 1 && frames == 1) return;

  CheckPagesAnnounced(1.0 * paged_channels * slices * frames, stack);
  stack.axes = {{Role::kChannel, paged_channels}, {Role::kSlice, slices}, {Role::kTime, frames}};
  const std::string_view mode = ValueOf(fields, "mode");
  FindSlices({.means_time = fields.contains("finterval") || fields.contains("slices"),
              .means_channels = mode == "composite" || mode == "color"},
             stack);
}

/// ImageJ holds signed 16-bit values, and those of a CT, as unsigned ones and a straight line.
void ReadValueFunction(const Fields& fields, Stack& stack) {
  const VoxelType type = stack.pages[0].format.type;
  if (!fields.contains("cf") || (type != VoxelType::kUint8 && type != VoxelType::kUint16)) return;
  if (ValueOf(fields, "cf") != "0") {
    stack.notes.emplace_back("ImageJ's calibration of the values is a curve, and was not applied");
    return;
  }
  stack.intercept = NumberOr(fields, "c0", 0);
  stack.slope = NumberOr(fields, "c1", 1);
}

/// ImageJ spreads the 256 colours of a 16-bit image over its display range.
void SpreadLut(const Fields& fields, Stack& stack) {
  const Page& page = stack.pages[0];
  if (page.format.type != VoxelType::kUint16 || !page.palette || page.palette->size() != 256)
    return;
  const double low = NumberOr(fields, "min", 0);
  const double high = NumberOr(fields, "max", 255);
  if (low < 0 || high < low || high >= kLabelCount) return;
  Palette& spread = stack.palette.emplace(static_cast<size_t>(high) + 1);
  for (size_t value = 0; value < spread.size(); ++value) {
    const int64_t entry = std::lround((value - low) * 256 / (high - low + 1));
    spread[value] = (*page.palette)[std::clamp<int64_t>(entry, 0, 255)];
  }
}

}  // namespace

bool IsImageJ(std::string_view description) {
  return description.starts_with("ImageJ=") || description.starts_with("SCIFIO=");
}

Calibration ImageJCalibration(const Fields& fields, const PagedFile& file) {
  const std::string unit = UnitOf(fields, "unit");
  const double depth = InMillimetres(NumberOr(fields, "spacing", 0), UnitOf(fields, "zunit"));
  Calibration calibration = file.calibration;
  std::array<double, 2> resolution = file.pixels_per_unit;
  for (double& pixels : resolution) pixels = pixels > 0 ? pixels : 1;
  const bool states_size = resolution != std::array{1.0, 1.0} || depth > 0;
  if (!unit.empty() || (states_size && !file.has_resolution_unit)) {
    calibration = FromResolution(resolution, unit);
    if (fields.contains("yunit")) {
      calibration.spacing_mm.y = FromResolution(resolution, UnitOf(fields, "yunit")).spacing_mm.y;
    }
  }
  calibration.spacing_mm.z = depth;
  calibration.time_step_s = InSeconds(NumberOr(fields, "finterval", 0),
                                      fields.contains("tunit") ? UnitOf(fields, "tunit") : "");
  return calibration;
}

Stack ImageJStack(PagedFile file, std::string_view description, bool is_slice) {
  const Fields fields = FieldsOf(description);
  const Calibration calibration = ImageJCalibration(fields, file);
  Stack stack = PlainStack(std::move(file));
  stack.calibration = calibration;
  if (!is_slice || stack.pages.size() > 1 ||
      HasRoomFor(CountOf(fields, "images"), stack.pages[0])) {
    Arrange(fields, stack);
  }
  ReadValueFunction(fields, stack);
  SpreadLut(fields, stack);

  const std::string unit = UnitOf(fields, "zunit");
  Vec3& spacing = stack.calibration.spacing_mm;
  if (stack.Size(Role::kSlice) > 1 && spacing.x > 0 && !fields.contains("spacing") &&
      ParseLengthUnit(unit)) {
    spacing.z = InMillimetres(1, unit);
    stack.notes.push_back(fmt::format(
        "the slices were taken to lie {:g} mm apart, as ImageJ does where it saved no spacing",
        spacing.z));
  }
  return stack;
}

std::string ImageJDescription(const Shape& shape, const Calibration& calibration) {
  std::string text = fmt::format("ImageJ=1.11a\nimages={}\n", shape[2] * shape[3]);
  if (shape.Rank() > 2) text += fmt::format("slices={}\n", shape[2]);
  if (shape.Rank() > 3) {
    text += fmt::format("frames={}\nhyperstack=true\n", shape[3]);
    if (calibration.time_step_s > 0) text += fmt::format("finterval={}\n", calibration.time_step_s);
  }
  if (calibration.spacing_mm.x > 0) text += fmt::format("unit={}\n", SymbolOf(calibration.unit));
  if (calibration.spacing_mm.z > 0) {
    text += fmt::format("spacing={}\n", SpacingInUnit(calibration, 2));
  }
  return text;
}

}  // namespace tomoseg::stacks
