// The grammar of the command line, and its exit codes.

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cstdio>
#include <regex>

#include "base/error.h"
#include "client/cli/commands.h"

namespace tomoseg {
namespace {

constexpr int kExitRefused = 2;

/// An option whose value is one of a few words.
template <typename Value>
CLI::Option* AddChoice(CLI::App& command, const std::string& name,
                       const std::vector<std::pair<std::string, Value>>& choices,
                       const std::function<void(Value)>& set, const std::string& help) {
  const auto choose = [=](const std::string& word) {
    set(std::ranges::find(choices, word, &std::pair<std::string, Value>::first)->second);
  };
  return command.add_option_function<std::string>(name, choose, help)
      ->check(CLI::IsMember(std::vector(choices)));
}

/// Reads digits as decimal, so that a slice number with leading zeros is not taken for octal.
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

v1::Axis AxisNamed(const std::string& name) {
  const size_t axis = name.size() == 1 ? std::string_view("xyzt").find(name[0]) : std::string::npos;
  if (axis == std::string::npos) throw CLI::ValidationError(name + " is not x, y, z or t");
  return static_cast<v1::Axis>(axis);
}

void AddInput(CLI::App& command, Arguments& arguments, const std::string& name,
              const std::string& role, const std::string& help) {
  const auto set = [&arguments, role](const std::string& path) { arguments.inputs[role] = path; };
  command.add_option_function<std::string>(name, set, help)->required()->type_name("");
}

/// The image, and the options that choose a volume if it is DICOM.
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

void AddOutputs(CLI::App& command, Arguments& arguments) {
  command.add_option("-o,--output", arguments.output, "The labels: .nii.gz, .nii, .nrrd or .mha")
      ->type_name("OUT");
  command.add_option("--preview", arguments.preview, "Three views with the labels in colour")
      ->type_name("FILE.png");
}

void AddUncertainty(CLI::App& command, Arguments& arguments) {
  command
      .add_option("--uncertainty", arguments.uncertainty, "A map from 0 (sure) to 1 (a toss-up)")
      ->type_name("FILE");
}

void AddCommonOptions(CLI::App& app, Arguments& arguments) {
  v1::JobSpec& spec = arguments.spec;
  app.add_option("--server", arguments.server, "HOST:PORT or unix:PATH [a private server]")
      ->envname("TOMOSEG_SERVER");
  AddChoice<v1::Device>(
      app, "--device",
      {{"auto", v1::DEVICE_AUTO}, {"cpu", v1::DEVICE_CPU}, {"cuda", v1::DEVICE_CUDA}},
      [&spec](auto device) { spec.set_device(device); }, "cuda never falls back to the CPU");
  app.add_option_function<int>(
      "--priority", [&spec](int priority) { spec.set_priority(priority); },
      "Higher runs first [0]");
  app.add_option("--report", arguments.report, "What was done and assumed, and each label's volume")
      ->type_name("FILE.json");
  app.add_flag("--detach", arguments.detach, "Print the job's id and do not wait; needs --server");
}

void AddSeeded(CLI::App& app, Arguments& arguments) {
  using Spec = v1::SeededSpec;
  CLI::App& command = *app.add_subcommand("seeded", "Segment from labelled slices or scribbles");
  const auto spec = [&arguments] { return arguments.spec.mutable_seeded(); };
  AddImage(command, arguments, "IMAGE");
  AddInput(command, arguments, "SEEDS", "seeds", "Labels from 0 to 65,535");
  AddOutputs(command, arguments);
  AddUncertainty(command, arguments);
  AddChoice<Spec::Method>(
      command, "--method", {{"auto", Spec::METHOD_AUTO}, {"walks", Spec::METHOD_WALKS}},
      [=](auto method) { spec()->set_method(method); }, "");
  AddNumber(
      command, "--walks", 1, [=](uint32_t walks) { spec()->set_walks(walks); },
      "Walks from each seed [from the gaps between seeds]");
  AddNumber(
      command, "--steps", 1, [=](uint32_t steps) { spec()->set_steps(steps); },
      "Steps in each walk [from the gaps between seeds]");
  AddChoice<Spec::SeedsAs>(
      command, "--seeds-as",
      {{"auto", Spec::SEEDS_AS_AUTO},
       {"slices", Spec::SEEDS_AS_SLICES},
       {"scribbles", Spec::SEEDS_AS_SCRIBBLES}},
      [=](auto kind) { spec()->set_seeds_as(kind); },
      "In a labelled slice 0 is background; around scribbles it is unknown");
  command.add_option("--axes", "The axes along which slices were labelled, such as z or x,z")
      ->type_name("AXES")
      ->delimiter(',')
      ->take_all()
      ->each([=](const std::string& name) { spec()->add_axes(AxisNamed(name)); });
  command.add_option("--background-slices", "Slices that are all background, such as z:0,z:99")
      ->type_name("SLICES")
      ->delimiter(',')
      ->take_all()
      ->each([=](const std::string& text) {
        const size_t colon = text.find(':');
        if (colon == std::string::npos) throw CLI::ValidationError("write " + text + " as AXIS:N");
        v1::Slice& slice = *spec()->add_background_slices();
        slice.set_axis(AxisNamed(text.substr(0, colon)));
        slice.set_index(Decimal("the slice", text.substr(colon + 1), 0));
      });
  AddNumber(
      command, "--from", 0, [=](uint32_t time) { spec()->set_time_point(time); },
      "The time point of a 4D image that 3D seeds belong to");
  command.callback([=, &arguments] {
    spec();
    RunJob(arguments);
  });
}

void AddVertebrae(CLI::App& app, Arguments& arguments) {
  using Spec = v1::VertebraeSpec;
  CLI::App& command = *app.add_subcommand("vertebrae", "Segment each vertebra in a CT");
  const auto spec = [&arguments] { return arguments.spec.mutable_vertebrae(); };
  AddImage(command, arguments, "CT");
  AddOutputs(command, arguments);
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
  command.callback([=, &arguments] {
    spec();
    RunJob(arguments);
  });
}

void AddFileCommands(CLI::App& app, Arguments& arguments) {
  CLI::App& inspect = *app.add_subcommand("inspect", "Say what a file, folder or zip holds");
  AddInput(inspect, arguments, "FILE", "image", "");
  inspect.callback([&] { Inspect(arguments); });

  CLI::App& convert = *app.add_subcommand("convert", "Write a volume in another format");
  AddImage(convert, arguments, "IN");
  convert.add_option("OUT", arguments.output, ".nii.gz, .nii, .nrrd or .mha")->required();
  convert.callback([&] {
    arguments.spec.mutable_convert();
    RunJob(arguments);
  });

  CLI::App& example = *app.add_subcommand("example", "Write a phantom, its seeds and its truth");
  example.add_option("FOLDER", arguments.output)->required();
  example.callback([&] { WriteExample(arguments); });
}

void AddJobCommands(CLI::App& app, Arguments& arguments) {
  CLI::App& jobs = *app.add_subcommand("jobs", "Manage jobs")->require_subcommand(1);
  jobs.add_subcommand("list", "List the jobs, newest first")->callback([&] {
    ListJobs(arguments);
  });
  const auto add = [&](const char* name, const char* help, void (*run)(const Arguments&)) {
    CLI::App* command = jobs.add_subcommand(name, help);
    command->add_option("JOB", arguments.job_id)->required();
    return command->callback([&arguments, run] { run(arguments); });
  };
  add("watch", "Show a job's progress until it ends", WatchJob);
  add("cancel", "Stop a job", CancelJob);
  CLI::App& fetch = *add("fetch", "Wait for a job and save its outputs", FetchJob);
  AddOutputs(fetch, arguments);
  AddUncertainty(fetch, arguments);
  add("delete", "Remove a job and its files from the server", DeleteJob);
}

int ExitCodeFor(const std::exception& error) {
  if (const auto* call = dynamic_cast<const CallError*>(&error)) {
    const grpc::StatusCode code = call->code();
    const bool refused = code == grpc::INVALID_ARGUMENT || code == grpc::NOT_FOUND ||
                         code == grpc::FAILED_PRECONDITION;
    return refused ? kExitRefused : EXIT_FAILURE;
  }
  const bool refused = dynamic_cast<const Refusal*>(&error) != nullptr ||
                       dynamic_cast<const CLI::ParseError*>(&error) != nullptr;
  return refused ? kExitRefused : EXIT_FAILURE;
}

void Run(int argc, char** argv) {
  Arguments arguments;
  CLI::App app("Segments tomographic scans.", "tomoseg");
  app.set_version_flag("--version", TOMOSEG_VERSION);
  app.require_subcommand(1)->fallthrough();
  app.footer("See `tomoseg --help` for the options that all commands share.");
  AddCommonOptions(app, arguments);
  AddSeeded(app, arguments);
  AddVertebrae(app, arguments);
  AddFileCommands(app, arguments);
  AddJobCommands(app, arguments);
  app.footer("Exit codes: 0 done, 2 the input or usage was refused, 1 anything else.");
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    app.exit(request);
  }
}

}  // namespace
}  // namespace tomoseg

int main(int argc, char** argv) try {
  tomoseg::Run(argc, argv);
  return EXIT_SUCCESS;
} catch (const std::exception& error) {
  std::string line = error.what();
  std::ranges::replace(line, '\n', ' ');
  std::fprintf(stderr, "tomoseg: %s\n", line.c_str());
  return tomoseg::ExitCodeFor(error);
}
