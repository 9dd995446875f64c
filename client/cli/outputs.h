#pragma once

// From a finished job to the user's files.

#include <filesystem>
#include <list>
#include <map>
#include <span>
#include <string>

#include "client/cli/commands.h"
#include "client/cli/files.h"

namespace tomoseg {

/// Where the outputs of a job go.
struct Destinations {
  /// By role. "main" is the job's main output, whatever its role, and "report" its report.
  std::map<std::string, std::filesystem::path> paths;
  /// What a zip or a folder holds.
  v1::Format slices = v1::FORMAT_TIFF_SLICES;
  v1::SurfaceOptions surfaces;
  /// Whether the job is asked for them. For one that is only fetched, a second job makes them.
  bool job_makes_surfaces = false;
};

Destinations NamedOutputs(const Arguments& arguments);
/// The same, after checking all that can be checked before any work is done.
Destinations CheckedOutputs(const Arguments& arguments, std::span<const LocalInput> inputs);

v1::Blob OutputOf(const v1::Job& job, const std::string& role);
std::string ToJson(const v1::Report& report);

/// Downloads each output in the format that its name calls for. None is committed yet.
std::list<PendingFile> FetchOutputs(Session& session, const v1::Job& job,
                                    const Destinations& destinations);

}  // namespace tomoseg
