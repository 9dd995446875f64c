#include "engine/io/stacks/ome.h"

#include <fmt/format.h>

#include <algorithm>
#include <pugixml.hpp>
#include <sstream>

#include "base/error.h"
#include "engine/io/stacks/calibration.h"
#include "engine/io/stacks/ome_set.h"
#include "engine/io/text.h"
#include "engine/io/units.h"

namespace tomoseg::stacks {
namespace {

constexpr const char* kCreator = "tomoseg";
constexpr const char* kMicrometre = "\u00b5m";

int64_t IntegerOf(pugi::xml_node node, const std::string& name, int64_t otherwise, int64_t least) {
  const pugi::xml_attribute attribute = node.attribute(name.c_str());
  const auto value = attribute ? ParseInteger(Trimmed(attribute.value())) : otherwise;
  if (!value || *value < least || *value > INT32_MAX) RefuseDamagedOme();
  return *value;
}

int64_t SizeOf(pugi::xml_node pixels, char axis) {
  return IntegerOf(pixels, std::string("Size") + axis, 0, 1);
}

double NumberOf(pugi::xml_node node, const std::string& name) {
  return ParseNumber(Trimmed(node.attribute(name.c_str()).value())).value_or(0);
}

/// The only one, apart from thumbnails and photographs of the slide's label.
pugi::xml_node MainImage(pugi::xml_node root, std::vector<std::string>& notes) {
  const std::vector<pugi::xml_node> images = ChildrenOf(root, "Image");
  if (images.empty()) RefuseDamagedOme();
  const auto area = [](pugi::xml_node image) {
    return SizeOf(ChildOf(image, "Pixels"), 'X') * SizeOf(ChildOf(image, "Pixels"), 'Y');
  };
  const pugi::xml_node main = std::ranges::max(images, {}, area);
  for (const pugi::xml_node image : images) {
    const pugi::xml_node pixels = ChildOf(image, "Pixels");
    const bool is_flat = SizeOf(pixels, 'Z') * SizeOf(pixels, 'T') == 1;
    if (image != main && (!is_flat || area(image) > area(main) / 2)) {
      throw Refusal(
          fmt::format("the OME-TIFF holds {} series: save the one to segment", images.size()));
    }
  }
  if (images.size() > 1) {
    notes.push_back(
        fmt::format("{} of the OME-TIFF's images were skipped as thumbnails", images.size() - 1));
  }
  return main;
}

Calibration CalibrationIn(pugi::xml_node pixels) {
  Calibration calibration;
  for (int axis = 2; axis >= 0; --axis) {
    const std::string name = std::string("PhysicalSize") + "XYZ"[axis];
    const char* unit = pixels.attribute((name + "Unit").c_str()).as_string(kMicrometre);
    calibration.spacing_mm[axis] = InMillimetres(NumberOf(pixels, name), unit);
    calibration.unit = ParseLengthUnit(unit).value_or(LengthUnit()).nearest;
  }
  calibration.time_step_s =
      InSeconds(NumberOf(pixels, "TimeIncrement"), pixels.attribute("TimeIncrementUnit").value());
  return calibration;
}

AxisEvidence EvidenceIn(pugi::xml_node root, pugi::xml_node pixels) {
  const auto any_has = [&](std::string_view element, const char* attribute) {
    return std::ranges::any_of(ChildrenOf(pixels, element),
                               [&](pugi::xml_node node) { return !!node.attribute(attribute); });
  };
  return {.means_time = pixels.attribute("TimeIncrement") || any_has("Plane", "DeltaT") ||
                        root.attribute("Creator").value() == std::string_view(kCreator),
          .means_channels = any_has("Channel", "Name") || any_has("Channel", "Color")};
}

/// Sets the axes of `stack`, and returns their letters.
std::string Arrange(pugi::xml_node pixels, int samples, Stack& stack) {
  const std::string_view order = pixels.attribute("DimensionOrder").value();
  if (!order.starts_with("XY") || !std::ranges::is_permutation(order, std::string_view("XYZTC"))) {
    RefuseDamagedOme();
  }
  double planes = 1;
  for (const char axis : order.substr(2)) {
    const Role role = axis == 'Z' ? Role::kSlice : axis == 'T' ? Role::kTime : Role::kChannel;
    // SizeC counts the samples within a page too.
    const int64_t size = std::max<int64_t>(SizeOf(pixels, axis) / (axis == 'C' ? samples : 1), 1);
    stack.axes.push_back({role, size});
    planes *= size;
  }
  CheckPageCount(planes);
  stack.pages.resize(planes);
  return std::string(order.substr(2));
}

/// Puts the pages that one TiffData element names in their places.
void Place(pugi::xml_node data, std::span<const Page> pages, std::string_view letters,
           Stack& stack) {
  int64_t plane = 0;
  for (int axis = 2; axis >= 0; --axis) {
    const int64_t first = IntegerOf(data, std::string("First") + letters[axis], 0, 0);
    if (first >= stack.axes[axis].size) RefuseDamagedOme();
    plane = plane * stack.axes[axis].size + first;
  }
  const int64_t first_page = IntegerOf(data, "IFD", 0, 0);
  const int64_t unstated = data.attribute("IFD") ? 1 : std::ssize(pages);
  const int64_t stated =
      IntegerOf(data, "PlaneCount", IntegerOf(data, "NumPlanes", unstated, 0), 0);
  const int64_t count =
      std::min({stated, std::ssize(pages) - first_page, std::ssize(stack.pages) - plane});
  for (int64_t index = 0; index < count; ++index) {
    if (stack.pages[plane + index].read != nullptr) RefuseDamagedOme();
    stack.pages[plane + index] = pages[first_page + index];
  }
}

}  // namespace

bool IsOme(std::string_view description) {
  return Trimmed(description).starts_with('<') &&
         description.find("openmicroscopy.org/Schemas/OME") != std::string_view::npos;
}

Stack OmeStack(PagedFile file, std::string_view description, const InputFile& own,
               std::span<const InputFile> sent) {
  Stack stack;
  OmeSet set(std::move(file.pages), description, own, sent);
  const pugi::xml_node image = MainImage(set.root(), stack.notes);
  const pugi::xml_node pixels = ChildOf(image, "Pixels");
  std::vector<pugi::xml_node> runs = ChildrenOf(pixels, "TiffData");
  if (runs.empty()) runs.emplace_back();

  const std::span<const Page> first_file = set.PagesOf(runs.front());
  const int64_t first_page = IntegerOf(runs.front(), "IFD", 0, 0);
  if (first_page >= std::ssize(first_file)) RefuseDamagedOme();
  const PageFormat format = first_file[first_page].format;
  if (format.width != SizeOf(pixels, 'X') || format.height != SizeOf(pixels, 'Y')) {
    throw Refusal("the OME-TIFF's description is of another image: its size is not the pages'");
  }
  const std::string letters = Arrange(pixels, format.samples, stack);
  for (const pugi::xml_node run : runs) Place(run, set.PagesOf(run), letters, stack);
  if (const int64_t missing = std::ranges::count(stack.pages, nullptr, &Page::read); missing > 0) {
    throw Refusal(fmt::format("the OME-TIFF is truncated: {} of its {} planes are missing", missing,
                              stack.pages.size()));
  }
  stack.calibration = CalibrationIn(pixels);
  stack.remarks = ChildOf(image, "Description").child_value();
  FindSlices(EvidenceIn(set.root(), pixels), stack);
  return stack;
}

std::string OmeDescription(const VolumeInfo& info, const std::string& remarks) {
  pugi::xml_document document;
  pugi::xml_node declaration = document.append_child(pugi::node_declaration);
  const auto set = [](pugi::xml_node node, const std::string& name, const auto& value) {
    node.append_attribute(name.c_str()) = fmt::to_string(value).c_str();
  };
  set(declaration, "version", "1.0");
  set(declaration, "encoding", "UTF-8");
  pugi::xml_node root = document.append_child("OME");
  set(root, "xmlns", "http://www.openmicroscopy.org/Schemas/OME/2016-06");
  set(root, "Creator", kCreator);
  pugi::xml_node image = root.append_child("Image");
  set(image, "ID", "Image:0");
  if (!remarks.empty()) image.append_child("Description").text() = remarks.c_str();

  pugi::xml_node pixels = image.append_child("Pixels");
  set(pixels, "ID", "Pixels:0");
  set(pixels, "DimensionOrder", "XYCZT");
  set(pixels, "Type",
      info.type == VoxelType::kFloat32   ? "float"
      : info.type == VoxelType::kFloat64 ? "double"
                                         : NameOf(info.type));
  set(pixels, "SizeC", 1);
  const Calibration calibration = CalibrationOf(info);
  const bool in_micrometres = calibration.unit == Geometry::Unit::kMicrometre;
  for (int axis = 0; axis < kMaxAxes; ++axis) {
    const std::string size = std::string("Size") + "XYZT"[axis];
    set(pixels, size, info.shape[axis]);
    if (axis == kTimeAxis || calibration.spacing_mm[axis] == 0) continue;
    set(pixels, "Physical" + size, SpacingInUnit(calibration, axis));
    set(pixels, "Physical" + size + "Unit",
        in_micrometres ? kMicrometre : SymbolOf(calibration.unit));
  }
  if (calibration.time_step_s > 0) set(pixels, "TimeIncrement", calibration.time_step_s);
  pugi::xml_node channel = pixels.append_child("Channel");
  set(channel, "ID", "Channel:0:0");
  set(channel, "SamplesPerPixel", 1);
  pugi::xml_node data = pixels.append_child("TiffData");
  set(data, "IFD", 0);
  set(data, "PlaneCount", info.shape[2] * info.shape[3]);

  std::ostringstream text;
  document.save(text, "", pugi::format_raw);
  return text.str();
}

}  // namespace tomoseg::stacks
