#include "client/cli/grammar.h"

#include <regex>

namespace tomoseg {

uint32_t Decimal(const std::string& option, const std::string& text, uint32_t least) {
  if (!std::regex_match(text, std::regex("[0-9]{1,9}")) || std::stoul(text) < least) {
    throw CLI::ValidationError(option,
                               text + " is not a whole number from " + std::to_string(least));
  }
  return std::stoul(text);
}

CLI::Option* AddNumber(CLI::App& command, const std::string& name, uint32_t least,
                       const std::function<void(uint32_t)>& set, const std::string& help) {
  const auto read = [=](const std::string& text) { set(Decimal(name, text, least)); };
  return command.add_option_function<std::string>(name, read, help)->type_name("N");
}

CLI::Option* AddList(CLI::App& command, const std::string& name,
                     const std::function<void(const std::string&)>& add, const std::string& help) {
  return command.add_option(name, help)->delimiter(',')->take_all()->each(add);
}

void AddInput(CLI::App& command, Arguments& arguments, const std::string& name,
              const std::string& role, const std::string& help) {
  const auto set = [&arguments, role](const std::string& path) { arguments.inputs[role] = path; };
  command.add_option_function<std::string>(name, set, help)->required()->type_name("");
}

void AddImage(CLI::App& command, Arguments& arguments, const std::string& name) {
  AddInput(command, arguments, name, "image",
           "A volume file, or a folder or zip of DICOM, TIFF or PNG slices");
  AddReading(command, arguments, "image");
  const auto choice = [&arguments] { return arguments.spec.mutable_dicom(); };
  command
      .add_option_function<std::string>(
          "--series", [=](const std::string& uid) { choice()->set_series_uid(uid); },
          "The DICOM series, if there are several")
      ->type_name("UID");
  AddNumber(
      command, "--acquisition", 0, [=](uint32_t number) { choice()->set_acquisition(number); },
      "The acquisition within it, if several overlap");
  command.add_flag_callback(
      "--fill-gaps", [=] { choice()->set_fill_gaps(true); }, "Interpolate missing DICOM slices");
}

void AddSliceFormat(CLI::App& command, Arguments& arguments) {
  AddChoice<v1::Format>(
      command, "--slices", {{"tiff", v1::FORMAT_TIFF_SLICES}, {"png", v1::FORMAT_PNG_SLICES}},
      [&arguments](auto format) { arguments.slices = format; },
      "What OUT holds if it is a .zip or a FOLDER/ [tiff]");
}

void AddSurfaces(CLI::App& command, Arguments& arguments) {
  using Options = v1::SurfaceOptions;
  command
      .add_option("--surfaces", arguments.surfaces, "A mesh of each label, in a folder or a .zip")
      ->type_name("FOLDER");
  AddChoice<Options::Format>(
      command, "--surface-format", {{"stl", Options::FORMAT_STL}, {"ply", Options::FORMAT_PLY}},
      [&arguments](auto format) { arguments.surface_format = format; }, "[stl]");
}

void AddOutputs(CLI::App& command, Arguments& arguments) {
  command
      .add_option(
          "-o,--output", arguments.output,
          "The labels, in the format of the ending: .nii.gz, .tif, .am, .seg.nrrd, .dcm, ...")
      ->type_name("OUT");
  AddSliceFormat(command, arguments);
  AddSurfaces(command, arguments);
  command.add_option("--preview", arguments.preview, "Three views with the labels in colour")
      ->type_name("FILE.png");
}

void AddSpineObjects(CLI::App& command, Arguments& arguments) {
  command
      .add_option("--measurements", arguments.measurements,
                  "A DICOM report of each vertebra's volume and marrow; OUT is then a SEG")
      ->type_name("FILE.dcm");
  command.add_option("--picture", arguments.picture, "A DICOM picture of the named vertebrae")
      ->type_name("FILE.dcm");
}

void AddUncertainty(CLI::App& command, Arguments& arguments) {
  command
      .add_option("--uncertainty", arguments.uncertainty, "A map from 0 (sure) to 1 (a toss-up)")
      ->type_name("FILE");
}

void AddTimePoints(CLI::App& command, Arguments& arguments) {
  command
      .add_option("--time-points", arguments.time_points,
                  "Also save each time point of a 4D result here, as soon as it is finished")
      ->type_name("FOLDER");
}

void AddJobOptions(CLI::App& app, Arguments& arguments) {
  v1::JobSpec& spec = arguments.spec;
  AddChoice<v1::Device>(
      app, "--device",
      {{"auto", v1::DEVICE_AUTO}, {"cpu", v1::DEVICE_CPU}, {"cuda", v1::DEVICE_CUDA}},
      [&spec](auto device) { spec.set_device(device); }, "cuda never falls back to the CPU");
  app.add_option_function<int>(
      "--priority", [&spec](int priority) { spec.set_priority(priority); },
      "Higher runs first [0]");
  app.add_option("--report", arguments.report, "What was done and assumed, and each label's volume")
      ->type_name("FILE.json");
}

void AddVertebrae(CLI::App& app, Arguments& arguments, const std::function<void()>& run) {
  using Spec = v1::VertebraeSpec;
  CLI::App& command = *app.add_subcommand("vertebrae", "Segment each vertebra in a CT");
  const auto spec = [&arguments] { return arguments.spec.mutable_vertebrae(); };
  AddImage(command, arguments, "CT");
  AddOutputs(command, arguments);
  AddSpineObjects(command, arguments);
  AddChoice<Spec::Method>(
      command, "--method", {{"auto", Spec::METHOD_AUTO}, {"carving", Spec::METHOD_CARVING}},
      [=](auto method) { spec()->set_method(method); }, "");
  command.add_option("--boxes", arguments.boxes, "Where to carve, in patient millimetres")
      ->type_name("FILE.json");
  command
      .add_option_function<std::string>(
          "--top-level", [=](const std::string& level) { spec()->set_top_level(level); },
          "The highest vertebra that the scan shows nearly whole, such as T1")
      ->type_name("LEVEL");
  command
      .add_option_function<std::string>(
          "--bottom-level", [=](const std::string& level) { spec()->set_bottom_level(level); },
          "The lowest, such as L5. Give both if the scan ends within a vertebra")
      ->type_name("LEVEL");
  command.callback([=] {
    spec();
    run();
  });
}

}  // namespace tomoseg
