// The options that say how to read a file, where it does not say so itself.

#include <algorithm>
#include <map>
#include <regex>

#include "client/cli/grammar.h"

namespace tomoseg {
namespace {

/// The parts of "1,2,3" or "1 x 2 x 3". In the second form a comma is no separator.
std::vector<std::string> PerAxis(const std::string& text) {
  const std::regex separator(text.find('x') != std::string::npos ? " *x *" : " *, *");
  return {std::sregex_token_iterator(text.begin(), text.end(), separator, -1), {}};
}

void ReadSpacing(const std::string& text, v1::Placement& placement) {
  static const std::map<std::string, double> kMillimetresPer = {
      {"", 1}, {"mm", 1}, {"um", 1e-3}, {"µm", 1e-3}, {"μm", 1e-3}, {"nm", 1e-6}};
  const size_t end = text.find_last_of("0123456789") + 1;
  const auto unit = kMillimetresPer.find(CLI::detail::trim_copy(text.substr(end)));
  for (std::string number : PerAxis(text.substr(0, end))) {
    std::ranges::replace(number, ',', '.');
    double length = 0;
    if (unit == kMillimetresPer.end() || !CLI::detail::lexical_cast(number, length)) {
      throw CLI::ValidationError("--spacing", "write it as X,Y,Z, perhaps followed by um or nm");
    }
    placement.add_spacing_mm(length * unit->second);
  }
}

}  // namespace

v1::Reading& ReadingOf(v1::JobSpec& spec, const std::string& role) {
  auto& readings = *spec.mutable_readings();
  const auto found = std::ranges::find(readings, role, &v1::Reading::role);
  if (found != readings.end()) return *found;
  readings.Add()->set_role(role);
  return *readings.rbegin();
}

void AddReading(CLI::App& command, Arguments& arguments, const std::string& role) {
  const bool is_image = role == "image";
  const std::string prefix = is_image ? "--" : "--labels-";
  const std::string group = is_image ? "Reading the image" : "Reading the labels";
  const auto reading = [&arguments, role] { return &ReadingOf(arguments.spec, role); };
  const auto add = [&](const char* name, const char* type, const char* help,
                       const std::function<void(const std::string&)>& read) {
    command.add_option_function<std::string>(prefix + name, read, help)
        ->type_name(type)
        ->group(group);
  };
  add("channel", "N", "Use only this channel, counting from 0", [=](const std::string& text) {
    reading()->set_channel(Decimal(prefix + "channel", text, 0));
  });
  add("dataset", "PATH", "The array in an HDF5 file, if it holds several",
      [=](const std::string& path) { reading()->set_dataset(path); });
  add("shape", "X,Y,Z", "The size of a raw file, x first", [=](const std::string& text) {
    for (const std::string& size : PerAxis(text)) {
      reading()->mutable_raw()->add_size(Decimal(prefix + "shape", size, 1));
    }
  });
  add("voxel-type", "TYPE", "Its type, such as uint8, int16 or float32",
      [=](const std::string& type) { reading()->mutable_raw()->set_voxel_type(type); });
  add("header-bytes", "N", "The bytes before its first voxel", [=](const std::string& text) {
    reading()->mutable_raw()->set_header_bytes(Decimal(prefix + "header-bytes", text, 0));
  });
  command
      .add_flag_callback(
          prefix + "big-endian", [=] { reading()->mutable_raw()->set_big_endian(true); },
          "Its high bytes come first")
      ->group(group);
  if (!is_image) return;
  add("raw-channels", "N", "The values that lie together in each of its voxels [1]",
      [=](const std::string& text) {
        reading()->mutable_raw()->set_channels(Decimal("--raw-channels", text, 1));
      });
  add("spacing", "X,Y,Z", "Replaces the voxel size; in mm, unless um or nm follows",
      [=](const std::string& text) { ReadSpacing(text, *reading()->mutable_placement()); });
}

void AddSegments(CLI::App& command, Arguments& arguments, const std::string& role) {
  const auto add_name = [&arguments, role](const std::string& name) {
    ReadingOf(arguments.spec, role).add_segments(name);
  };
  const auto add = [&arguments, add_name](const std::string& text) {
    const std::string segment = CLI::detail::trim_copy(text);
    if (segment.find_first_not_of("0123456789") != std::string::npos) return add_name(segment);
    arguments.spec.mutable_dicom()->add_segments(Decimal("--segments", segment, 1));
  };
  AddList(command, "--segments", add,
          "Read only these segments: of a DICOM SEG by number, of a .seg.nrrd by name")
      ->type_name("SEGMENTS");
  command.add_option("--segment", "The same, for one name that has a comma or is a number")
      ->take_all()
      ->each(add_name)
      ->type_name("NAME");
}

}  // namespace tomoseg
