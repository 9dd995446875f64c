// The grammar of the command line, and its exit codes.

#include <cstdio>
#include <memory>

#include "client/cli/batch/batch.h"
#include "client/cli/commands.h"
#include "client/cli/grammar.h"
#include "client/cli/private_holder.h"
#include "client/cli/summary.h"

namespace tomoseg {
namespace {

constexpr int kExitRefused = 2;

/// Each option overrides its variable.
void AddCredentials(CLI::App& app, Credentials& credentials) {
  credentials = Credentials::FromEnvironment();
  const std::string group = "For a server with TLS or known callers";
  const auto add_file = [&](const char* name, std::filesystem::path& path, const char* help) {
    const auto set = [&path](const std::string& text) { path = text; };
    app.add_option_function<std::string>(name, set, help)->type_name("FILE")->group(group);
  };
  app.add_flag("--tls", credentials.tls, "Use TLS with the system's authorities")->group(group);
  add_file("--tls-ca", credentials.tls_ca, "Use TLS with these authorities alone");
  add_file("--tls-cert", credentials.tls_cert, "Show this client certificate");
  add_file("--tls-key", credentials.tls_key, "Its private key");
  add_file("--token-file", credentials.token_file, "Send the token in this file [$TOMOSEG_TOKEN]");
  app.add_flag("--insecure", credentials.insecure, "Let a token leave this machine without TLS")
      ->group(group);
}

void AddCommonOptions(CLI::App& app, Arguments& arguments) {
  app.add_option("--server", arguments.server.address, "HOST:PORT or unix:PATH [a private server]")
      ->envname("TOMOSEG_SERVER");
  AddJobOptions(app, arguments);
  app.add_flag("--detach", arguments.detach, "Print the job's id and do not wait; needs --server");
  AddCredentials(app, arguments.server.credentials);
}

void AddFileCommands(CLI::App& app, Arguments& arguments) {
  CLI::App& inspect = *app.add_subcommand("inspect", "Say what a file, folder or zip holds");
  AddInput(inspect, arguments, "FILE", "image", "");
  AddReading(inspect, arguments, "image");
  AddSegments(inspect, arguments, "image");
  inspect.callback([&] { Inspect(arguments); });

  CLI::App& convert = *app.add_subcommand("convert", "Write a volume in another format");
  AddImage(convert, arguments, "IN");
  convert.add_option("OUT", arguments.output, "Its ending chooses the format");
  AddSliceFormat(convert, arguments);
  AddSurfaces(convert, arguments);
  AddSegments(convert, arguments, "image");
  convert.add_flag_callback(
      "--as-labels", [&] { ReadingOf(arguments.spec, "image").add_legend(); },
      "IN holds labels, though it names none: write a label field");
  convert
      .add_option_function<std::string>(
          "--reference", [&](const std::string& path) { arguments.inputs["reference"] = path; },
          "The image that IN is labels of, whose grid OUT gets; a SEG as OUT needs it")
      ->type_name("IMAGE");
  convert.callback([&] {
    arguments.spec.mutable_convert();
    RunJob(arguments);
  });

  CLI::App& example = *app.add_subcommand("example", "Write a phantom, its seeds and its truth");
  example.add_option("FOLDER", arguments.output)->required();
  example.callback([&] { WriteExample(arguments); });
}

void AddBatch(CLI::App& app, const Arguments& arguments) {
  CLI::App& command = *app.add_subcommand("batch", "Run each row of a CSV that is not yet done");
  const auto options = std::make_shared<BatchOptions>();
  command.add_option("LIST", options->list, "Its columns are image, seeds, output and any options")
      ->required()
      ->check(CLI::ExistingFile.description(""))
      ->type_name("");
  command.add_option("--command", options->command, "For the rows that name none [seeded]")
      ->check(CLI::IsMember({"seeded", "refine", "track", "vertebrae"}));
  command.add_option("--table", options->table, "Outcomes and volumes [LIST.results.csv]")
      ->type_name("FILE.csv");
  command.add_option("--at-once", options->at_once, "Rows in progress together [3]")
      ->check(CLI::Range(1, 128));
  command.add_flag("--redo", options->redo, "Also run the rows that are done");
  command.callback([options, &arguments] { RunBatch(*options, arguments); });
}

void AddJobCommands(CLI::App& app, Arguments& arguments) {
  CLI::App& jobs = *app.add_subcommand("jobs", "Manage jobs")->require_subcommand(1);
  CLI::App& list = *jobs.add_subcommand("list", "List the jobs, newest first");
  // An empty value, as from an unset variable, would list every patient's jobs.
  const auto is_filled = [](const std::string& text) { return text.empty() ? "it is empty" : ""; };
  list.add_option("--study", *arguments.search.mutable_study_uid(), "Only those of a DICOM study")
      ->type_name("UID")
      ->check(is_filled);
  list.add_option("--accession", *arguments.search.mutable_accession_number(),
                  "Only those with an accession number")
      ->check(is_filled);
  list.callback([&] { ListJobs(arguments); });
  const auto add = [&](const char* name, const char* help, void (*run)(const Arguments&)) {
    CLI::App* command = jobs.add_subcommand(name, help);
    command->add_option("JOB", arguments.job_id)->required();
    return command->callback([&arguments, run] { run(arguments); });
  };
  add("watch", "Show a job's progress until it ends", WatchJob);
  add("cancel", "Stop a job", CancelJob);
  CLI::App& fetch = *add("fetch", "Wait for a job and save its outputs", FetchJob);
  AddOutputs(fetch, arguments);
  AddSpineObjects(fetch, arguments);
  AddUncertainty(fetch, arguments);
  AddTimePoints(fetch, arguments);
  add("delete", "Remove a job and its files from the server", DeleteJob);
}

int ExitCodeFor(const std::exception& error) {
  const bool refused = IsRefusal(error) || dynamic_cast<const CLI::ParseError*>(&error) != nullptr;
  return refused ? kExitRefused : EXIT_FAILURE;
}

void Run(int argc, char** argv) {
  Arguments arguments;
  CLI::App app("Segments tomographic scans.", "tomoseg");
  app.set_version_flag("--version", TOMOSEG_VERSION);
  app.require_subcommand(1)->fallthrough();
  app.footer("See `tomoseg --help` for the options that all commands share.");
  AddCommonOptions(app, arguments);
  AddLabelCommands(app, arguments, [&] { RunJob(arguments); });
  AddVertebrae(app, arguments, [&] { RunJob(arguments); });
  AddBatch(app, arguments);
  AddFileCommands(app, arguments);
  AddJobCommands(app, arguments);
  app.add_subcommand("hold-private-server")->group("")->callback(HoldPrivateServer);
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
  std::fprintf(stderr, "tomoseg: %s\n", tomoseg::Printable(error.what()).c_str());
  return tomoseg::ExitCodeFor(error);
}
