#include "engine/io/stacks/shaped.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "base/error.h"
#include "engine/io/stacks/imagej.h"

namespace tomoseg::stacks {
namespace {

struct NamedAxis {
  /// As tifffile has it: 'Z', 'T', 'C' and so on, or 'Q' for none.
  char name;
  int64_t size;
};

struct Description {
  /// The fastest first, and only those longer than 1.
  std::vector<NamedAxis> axes;
  Fields fields;
};

Description Parse(std::string_view text) {
  const auto root = nlohmann::json::parse(text, nullptr, /*allow_exceptions=*/false);
  if (!root.is_object() || !root.contains("shape") || !root["shape"].is_array()) return {};
  Description description;
  for (const auto& [key, value] : root.items()) {
    if (!value.is_primitive()) continue;
    description.fields[key] = value.is_string() ? value.get<std::string>() : value.dump();
  }
  const nlohmann::json& shape = root["shape"];
  const std::string_view names = ValueOf(description.fields, "axes");
  for (size_t axis = shape.size(); axis-- > 0;) {
    if (!shape[axis].is_number_unsigned() || shape[axis] == 0 || shape[axis] > UINT32_MAX)
      return {};
    if (shape[axis] == 1) continue;
    description.axes.push_back(
        {names.size() == shape.size() ? static_cast<char>(std::toupper(names[axis])) : 'Q',
         shape[axis].get<int64_t>()});
  }
  return description;
}

/// The axes across the pages, or nothing if the first of `axes` are not those of a page.
std::optional<std::span<const NamedAxis>> AcrossPages(std::span<const NamedAxis> axes,
                                                      const Page& page) {
  const auto& [width, height, type, samples, has_alpha] = page.format;
  for (const int64_t size : page.planar ? std::array<int64_t, 3>{width, height, samples}
                                        : std::array<int64_t, 3>{samples, width, height}) {
    if (size == 1) continue;
    if (axes.empty() || axes.front().size != size) return std::nullopt;
    axes = axes.subspan(1);
  }
  return axes;
}

/// Throws a Refusal if the array's x and y are not those of its pages, as in the order "XYZ".
void CheckOrder(std::span<const NamedAxis> across) {
  if (std::ranges::none_of(across, [](NamedAxis a) { return a.name == 'X' || a.name == 'Y'; }))
    return;
  throw Refusal("the TIFF's axes do not end in Y and X: transpose the array and save it again");
}

std::optional<Role> RoleNamed(char name) {
  if (name == 'Z') return Role::kSlice;
  if (name == 'T') return Role::kTime;
  if (name == 'C' || name == 'S') return Role::kChannel;
  return std::nullopt;
}

void Arrange(std::span<const NamedAxis> across, Stack& stack) {
  std::vector<Role> free = {Role::kTime, Role::kSlice};
  for (const NamedAxis& axis : across) std::erase(free, RoleNamed(axis.name));
  stack.axes.clear();
  for (const NamedAxis& axis : across) {
    std::optional<Role> role = RoleNamed(axis.name);
    if (!role) {
      if (free.empty()) {
        throw Refusal(
            "the TIFF has more axes than z and time, and does not name them: save it "
            "with axes such as TZCYX");
      }
      role = free.back();
      free.pop_back();
      if (role == Role::kTime) {
        stack.notes.push_back(
            fmt::format("an axis of {} with no name was taken for time", axis.size));
      }
    }
    stack.axes.push_back({*role, axis.size});
  }
}

}  // namespace

bool IsShaped(std::string_view description) {
  return description.starts_with('{') && description.find("\"shape\"") != std::string_view::npos;
}

Stack ShapedStack(PagedFile file, std::string_view text, bool is_slice) {
  const Description description = Parse(text);
  const Calibration calibration = ImageJCalibration(description.fields, file);
  Stack stack = PlainStack(std::move(file));
  stack.calibration = calibration;
  const Page first = stack.pages.front();
  const auto across = AcrossPages(description.axes, first);
  if (!across) return stack;

  if (across->empty()) {
    // With several pages, a loop wrote each as an array of its own.
    if (is_slice || stack.pages.size() > 1 || !first.planar || first.format.samples == 1)
      return stack;
    // Unless it is told otherwise, tifffile saves 3 or 4 slices as the planes of one RGB page.
    if (RoleNamed(description.axes.back().name) == Role::kChannel) return stack;
    stack.sample_role = Role::kSlice;
    stack.notes.push_back(
        fmt::format("the {} planes of the only page were taken for slices", first.format.samples));
    return stack;
  }

  double pages = 1;
  for (const NamedAxis& axis : *across) pages *= axis.size;
  CheckPageCount(pages);
  if (stack.pages.size() == 1 && ValueOf(description.fields, "truncated") == "true") {
    RepeatPage(pages, stack);
  }
  if (is_slice && stack.pages.size() == 1) return stack;
  CheckOrder(*across);
  CheckPagesAnnounced(pages, stack);
  Arrange(*across, stack);
  return stack;
}

}  // namespace tomoseg::stacks
