#include "client/cli/commands.h"

#include <fmt/chrono.h>
#include <fmt/format.h>

#include <algorithm>
#include <vector>

#include "base/error.h"
#include "base/sha256.h"
#include "client/cli/boxes.h"
#include "client/cli/files.h"
#include "client/cli/outputs.h"
#include "client/cli/summary.h"
#include "client/cli/time_point_folder.h"

namespace tomoseg {
namespace {

namespace fs = std::filesystem;

/// No file appears until all have arrived.
void Save(Session& session, const v1::Job& job, const Destinations& destinations) {
  for (PendingFile& file : FetchOutputs(session, job, destinations)) file.Commit();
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

std::vector<LocalInput> PrepareJob(Arguments& arguments) {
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
  const Destinations outputs = NamedOutputs(arguments);
  if (outputs.paths.contains("main")) spec.set_format(FormatOf(arguments.output, arguments.slices));
  if (outputs.paths.contains("surfaces")) *spec.mutable_surfaces() = outputs.surfaces;
  if (spec.has_seeded()) spec.mutable_seeded()->set_uncertainty(!arguments.uncertainty.empty());
  if (spec.has_correct()) spec.mutable_correct()->set_uncertainty(!arguments.uncertainty.empty());
  if (!arguments.boxes.empty()) {
    ReadBoxes(arguments.boxes, *spec.mutable_vertebrae());
    arguments.inputs["boxes"] = arguments.boxes;  // So that a refusal can name the file.
  }
  return files;
}

void RunJob(Arguments arguments) {
  const std::vector<LocalInput> files = PrepareJob(arguments);
  const v1::JobSpec& spec = arguments.spec;
  if (arguments.detach) {
    if (arguments.server.address.empty()) {
      throw Refusal("--detach needs --server, since a private server ends with its command");
    }
    fmt::print("{}\n", Session(arguments.server).Submit(spec, files).id());
    if (!NamedOutputs(arguments).paths.empty() || !arguments.time_points.empty()) {
      fmt::print(stderr, "note: no file is written until `tomoseg jobs fetch`\n");
    }
    return;
  }
  const Destinations destinations = CheckedOutputs(arguments, files);
  TimePointFolder time_points(arguments.time_points, files);
  Session session(arguments.server);
  const v1::Job job = session.Run(spec, files, arguments.inputs,
                                  [&](const v1::Job& now) { time_points.SaveNew(session, now); });
  Save(session, job, destinations);
}

void Inspect(Arguments arguments) {
  const std::vector<LocalInput> files = FilesOf("image", arguments.inputs.at("image"));
  if (!arguments.report.empty()) CheckOutputs({&arguments.report, 1}, files);
  arguments.spec.mutable_inspect();
  Session session(arguments.server);
  const v1::Job job = session.Run(arguments.spec, files, arguments.inputs);
  PrintContents(job.report(), files);
  Save(session, job, NamedOutputs(arguments));
}

void WriteExample(Arguments arguments) {
  MakeFolder(arguments.output);
  Destinations destinations;
  for (const std::string role : {"image", "seeds", "truth"}) {
    destinations.paths[role] = arguments.output / (role + ".nii.gz");
  }
  arguments.spec.mutable_example();
  Session session(arguments.server);
  const v1::Job job = session.Run(arguments.spec, {}, {});
  // These are likely names for the user's own files, and the user did not type them.
  for (const auto& [role, path] : destinations.paths) {
    if (fs::exists(path) && Sha256().Add(File(path)).Finish() != OutputOf(job, role).digest()) {
      throw Refusal(path.string() + ": it exists and is not the example's; use another folder");
    }
  }
  Save(session, job, destinations);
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
  const Destinations destinations = CheckedOutputs(arguments, {});
  TimePointFolder time_points(arguments.time_points, {});
  Session session(arguments.server);
  const v1::Job job = session.Await(arguments.job_id, {},
                                    [&](const v1::Job& now) { time_points.SaveNew(session, now); });
  Save(session, job, destinations);
}

void DeleteJob(const Arguments& arguments) {
  Session session(arguments.server);
  session.client().Delete(arguments.job_id, session.stop());
}

}  // namespace tomoseg
