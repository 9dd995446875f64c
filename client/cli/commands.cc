#include "client/cli/commands.h"

#include <fmt/chrono.h>
#include <fmt/format.h>
#include <google/protobuf/util/json_util.h>

#include <algorithm>
#include <list>
#include <vector>

#include "base/error.h"
#include "base/sha256.h"
#include "client/cli/boxes.h"
#include "client/cli/files.h"
#include "client/cli/summary.h"
#include "client/cli/time_point_folder.h"

namespace tomoseg {
namespace {

namespace fs = std::filesystem;

/// Stands for the job's main output, whatever its role.
constexpr const char* kMain = "main";

/// Where the outputs of a job go, by role.
using Destinations = std::map<std::string, fs::path>;

/// Whether the ending of an output's file chooses its format.
bool IsVolume(const std::string& role) {
  return role != "preview" && role != "measurements" && role != "picture";
}

Destinations NamedOutputs(const Arguments& arguments) {
  Destinations destinations = {{kMain, arguments.output},
                               {"uncertainty", arguments.uncertainty},
                               {"preview", arguments.preview},
                               {"measurements", arguments.measurements},
                               {"picture", arguments.picture}};
  std::erase_if(destinations, [](const auto& entry) { return entry.second.empty(); });
  return destinations;
}

/// Checks all that can be checked before any work is done.
Destinations DestinationsOf(const Arguments& arguments, std::span<const LocalInput> inputs) {
  if (arguments.output.empty()) throw Refusal("name the file to write with -o");
  Destinations destinations = NamedOutputs(arguments);
  std::vector<fs::path> paths;
  for (const auto& [role, path] : destinations) {
    if (IsVolume(role) && FormatOf(path) == v1::FORMAT_DICOM && role != kMain) {
      throw Refusal(path.string() + ": only labels can be written as DICOM");
    }
    paths.push_back(path);
  }
  if (!arguments.report.empty()) paths.push_back(arguments.report);
  CheckOutputs(paths, inputs);
  return destinations;
}

v1::Blob OutputOf(const v1::Job& job, const std::string& role) {
  const std::string name = role != kMain ? role : job.kind() == "convert" ? "image" : "labels";
  const auto output = std::ranges::find(job.outputs(), name, &v1::Output::role);
  if (output == job.outputs().end()) throw Refusal("the job has no output called " + name);
  return output->blob();
}

/// A volume that a job wrote, in another format.
v1::Blob Converted(Session& session, const v1::Blob& volume, v1::Format format) {
  v1::JobSpec spec;
  spec.mutable_convert();
  spec.set_format(format);
  v1::Input& input = *spec.add_inputs();
  input.set_role("image");
  input.set_digest(volume.digest());
  return OutputOf(session.Run(spec, {}, {}), kMain);
}

/// An output of `job` in the format that `path` calls for.
v1::Blob BlobFor(Session& session, const v1::Job& job, const std::string& role,
                 const fs::path& path) {
  if (!IsVolume(role) || FormatOf(path) == job.format()) return OutputOf(job, role);
  if (FormatOf(path) != v1::FORMAT_DICOM) {
    return Converted(session, OutputOf(job, role), FormatOf(path));
  }
  if (std::ranges::count(job.outputs(), "seg", &v1::Output::role) == 0) {
    throw Refusal(path.string() +
                  ": the job wrote no SEG; fetch its labels in another format, "
                  "and convert them with --reference SERIES");
  }
  return OutputOf(job, "seg");
}

std::string ToJson(const v1::Report& report) {
  google::protobuf::util::JsonPrintOptions options;
  options.add_whitespace = true;
  options.always_print_primitive_fields = true;
  options.preserve_proto_field_names = true;
  std::string json;
  if (!MessageToJsonString(report, &json, options).ok()) {
    throw std::runtime_error("the report cannot be written as JSON");
  }
  return json;
}

/// No file appears until all have arrived.
void Save(Session& session, const v1::Job& job, const Destinations& destinations,
          const fs::path& report) {
  std::list<PendingFile> files;
  for (const auto& [role, path] : destinations) {
    const v1::Blob blob = BlobFor(session, job, role, path);
    session.Download(blob, files.emplace_back(path).file());
  }
  if (!report.empty()) files.emplace_back(report).file().Append(AsBytes(ToJson(job.report())));
  for (PendingFile& file : files) file.Commit();
  PrintSummary(job);
}

/// For the end of a job's row.
std::string RemarkOn(const v1::Delivery& delivery) {
  const std::string cause = delivery.error().empty() ? "" : ": " + delivery.error();
  switch (delivery.state()) {
    case v1::Delivery::STATE_PENDING:
      return fmt::format("  {} {}{}", cause.empty() ? "bound for" : "retrying", delivery.peer(),
                         cause);
    case v1::Delivery::STATE_DELIVERED:
      return "  delivered to " + delivery.peer();
    case v1::Delivery::STATE_FAILED:
      return fmt::format("  gave up on {}{}", delivery.peer(), cause);
    case v1::Delivery::STATE_WITHDRAWN:
      return "  withdrawn from " + delivery.peer();
    default:
      return {};
  }
}

}  // namespace

void RunJob(Arguments arguments) {
  std::vector<LocalInput> files;
  for (const auto& [role, path] : arguments.inputs) {
    std::ranges::move(FilesOf(role, path), std::back_inserter(files));
  }
  v1::JobSpec& spec = arguments.spec;
  // What will be fetched from a detached job is not known yet, and these cost little.
  spec.set_preview(arguments.detach || !arguments.preview.empty());
  if (arguments.detach) spec.mutable_dicom_results()->set_where_possible(true);
  if (!arguments.measurements.empty()) spec.mutable_dicom_results()->set_measurements(true);
  if (!arguments.picture.empty()) spec.mutable_dicom_results()->set_picture(true);
  if (!arguments.output.empty()) spec.set_format(FormatOf(arguments.output));
  if (spec.has_seeded()) spec.mutable_seeded()->set_uncertainty(!arguments.uncertainty.empty());
  if (spec.has_correct()) spec.mutable_correct()->set_uncertainty(!arguments.uncertainty.empty());

  if (!arguments.boxes.empty()) ReadBoxes(arguments.boxes, *spec.mutable_vertebrae());

  if (arguments.detach) {
    if (arguments.server.empty()) {
      throw Refusal("--detach needs --server, since a private server ends with its command");
    }
    fmt::print("{}\n", Session(arguments.server).Submit(spec, files).id());
    if (!(NamedOutputs(arguments).empty() && arguments.report.empty() &&
          arguments.time_points.empty())) {
      fmt::print(stderr, "note: no file is written until `tomoseg jobs fetch`\n");
    }
    return;
  }
  const Destinations destinations = DestinationsOf(arguments, files);
  arguments.inputs["boxes"] = arguments.boxes;  // So that a refusal can name the file.
  TimePointFolder time_points(arguments.time_points, files);
  Session session(arguments.server);
  const v1::Job job = session.Run(spec, files, arguments.inputs,
                                  [&](const v1::Job& now) { time_points.SaveNew(session, now); });
  Save(session, job, destinations, arguments.report);
}

void Inspect(Arguments arguments) {
  const std::vector<LocalInput> files = FilesOf("image", arguments.inputs.at("image"));
  if (!arguments.report.empty()) CheckOutputs({&arguments.report, 1}, files);
  arguments.spec.mutable_inspect();
  Session session(arguments.server);
  const v1::Job job = session.Run(arguments.spec, files, arguments.inputs);
  PrintContents(job.report(), files);
  Save(session, job, {}, arguments.report);
}

void WriteExample(Arguments arguments) {
  MakeFolder(arguments.output);
  Destinations destinations;
  for (const std::string role : {"image", "seeds", "truth"}) {
    destinations[role] = arguments.output / (role + ".nii.gz");
  }
  arguments.spec.mutable_example();
  Session session(arguments.server);
  const v1::Job job = session.Run(arguments.spec, {}, {});
  // These are likely names for the user's own files, and the user did not type them.
  for (const auto& [role, path] : destinations) {
    if (fs::exists(path) && Sha256().Add(File(path)).Finish() != OutputOf(job, role).digest()) {
      throw Refusal(path.string() + ": it exists and is not the example's; use another folder");
    }
  }
  Save(session, job, destinations, {});
}

void ListJobs(const Arguments& arguments) {
  Session session(arguments.server);
  constexpr auto kRow = "{:<32}  {:<9}  {:<15}  {}{}\n";
  fmt::print(kRow, "JOB", "KIND", "STATUS", "CREATED", "");
  v1::ListJobsRequest request = arguments.search;
  do {
    const v1::ListJobsResponse page = session.client().Find(request, session.stop());
    for (const v1::Job& job : page.jobs()) {
      std::string status = StatusOf(job);
      if (job.state() == v1::Job::STATE_RUNNING)
        status += fmt::format(" {:.0f}%", 100 * job.progress());
      fmt::print(kRow, job.id(), job.kind(), status,
                 fmt::format("{:%F %T}", fmt::localtime(job.create_time().seconds())),
                 RemarkOn(job.pacs().delivery()));
    }
    request.set_page_token(page.next_page_token());
  } while (!request.page_token().empty());
}

void WatchJob(const Arguments& arguments) {
  fmt::print("{}\n", StatusOf(Session(arguments.server).Await(arguments.job_id)));
}

void CancelJob(const Arguments& arguments) {
  Session session(arguments.server);
  fmt::print("{}\n", StatusOf(session.client().Cancel(arguments.job_id, session.stop())));
}

void FetchJob(const Arguments& arguments) {
  const Destinations destinations = DestinationsOf(arguments, {});
  TimePointFolder time_points(arguments.time_points, {});
  Session session(arguments.server);
  const v1::Job job = session.Await(arguments.job_id, {},
                                    [&](const v1::Job& now) { time_points.SaveNew(session, now); });
  Save(session, job, destinations, arguments.report);
}

void DeleteJob(const Arguments& arguments) {
  Session session(arguments.server);
  session.client().Delete(arguments.job_id, session.stop());
}

}  // namespace tomoseg
