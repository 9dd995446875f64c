#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "client/cli/session.h"
#include "tomoseg/v1/spec.pb.h"

namespace tomoseg {

/// The command line, parsed. An empty path is one that was not asked for.
struct Arguments {
  NamedServer server;
  bool detach = false;
  v1::JobSpec spec;
  InputPaths inputs;
  std::filesystem::path boxes;
  std::string job_id;
  v1::ListJobsRequest search;

  /// The job's main output; for `example`, a folder.
  std::filesystem::path output;
  std::filesystem::path uncertainty;
  std::filesystem::path preview;
  std::filesystem::path measurements;
  std::filesystem::path picture;
  std::filesystem::path report;
  /// A folder.
  std::filesystem::path time_points;
  /// A folder, a zip or a mesh.
  std::filesystem::path surfaces;
  std::optional<v1::SurfaceOptions::Format> surface_format;
  /// What an output that is a zip or a folder holds.
  v1::Format slices = v1::FORMAT_TIFF_SLICES;
};

/// Adds to the spec what the named outputs and the boxes call for. Returns the files to send.
std::vector<LocalInput> PrepareJob(Arguments& arguments);

// Each throws a Refusal if the input or the usage is to blame.

/// Any command that makes one job with one main output.
void RunJob(Arguments arguments);
void Inspect(Arguments arguments);
void WriteExample(Arguments arguments);

void ListJobs(const Arguments& arguments);
void WatchJob(const Arguments& arguments);
void CancelJob(const Arguments& arguments);
void FetchJob(const Arguments& arguments);
void DeleteJob(const Arguments& arguments);

}  // namespace tomoseg
