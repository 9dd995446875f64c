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
           "NIfTI, NRRD, MetaImage, or DICOM as a file, folder or zip");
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

void AddSegments(CLI::App& command, Arguments& arguments) {
  const auto add = [&arguments](const std::string& number) {
    arguments.spec.mutable_dicom()->add_segments(Decimal("--segments", number, 1));
  };
  AddList(command, "--segments", add, "Read only these segments of a DICOM SEG")
      ->type_name("NUMBERS");
}

void AddOutputs(CLI::App& command, Arguments& arguments) {
  command
      .add_option("-o,--output", arguments.output,
                  "The labels: .nii.gz, .nii, .nrrd, .mha or .dcm (a SEG)")
      ->type_name("OUT");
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

}  // namespace tomoseg
