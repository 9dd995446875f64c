#include "client/cli/outputs.h"

#include <google/protobuf/util/json_util.h>

#include <algorithm>
#include <vector>

#include "base/error.h"
#include "client/cli/slice_folder.h"
#include "client/cli/surface_files.h"

namespace tomoseg {
namespace {

namespace fs = std::filesystem;

constexpr const char* kMain = "main";
constexpr const char* kReport = "report";
constexpr const char* kSurfaces = "surfaces";

/// Whether the ending of an output's file chooses its format.
bool IsVolume(const std::string& role) {
  return role != kReport && role != kSurfaces && role != "preview" && role != "measurements" &&
         role != "picture";
}

std::string RoleIn(const v1::Job& job, const std::string& role) {
  return role != kMain ? role : job.kind() == "convert" ? "image" : "labels";
}

/// What the report knows of an output, and its file may not say.
v1::Reading ReadingOf(const v1::Job& job, const std::string& role) {
  const v1::Report& report = job.report();
  v1::Reading reading;
  reading.set_role("image");
  if (role == kMain) *reading.mutable_legend() = report.legend();
  if (RoleIn(job, role) == "labels" && reading.legend().empty()) reading.add_legend();
  if (const auto array = report.arrays().find(RoleIn(job, role)); array != report.arrays().end()) {
    const v1::VolumeFacts& facts = array->second;
    for (const double size : facts.size()) reading.mutable_raw()->add_size(size);
    reading.mutable_raw()->set_voxel_type(facts.voxel_type());
    if (facts.has_placement()) *reading.mutable_placement() = facts.placement();
  } else if (job.format() > v1::FORMAT_DICOM && job.kind() != "convert" &&
             report.image().has_placement()) {
    // These formats hold less than the image's geometry, or that of the seeds.
    *reading.mutable_placement() = report.image().placement();
  }
  return reading;
}

/// A job that converts a volume which `job` wrote.
v1::JobSpec ConversionOf(const v1::Job& job, const std::string& role) {
  v1::JobSpec spec;
  spec.mutable_convert();
  v1::Input& input = *spec.add_inputs();
  input.set_role("image");
  input.set_digest(OutputOf(job, role).digest());
  *spec.add_readings() = ReadingOf(job, role);
  return spec;
}

v1::Blob Converted(Session& session, const v1::Job& job, const std::string& role,
                   v1::Format format) {
  v1::JobSpec spec = ConversionOf(job, role);
  spec.set_format(format);
  return OutputOf(session.Run(spec, {}, {}), kMain);
}

v1::Blob SurfacesOf(Session& session, const v1::Job& job, const Destinations& destinations) {
  if (!destinations.job_makes_surfaces) {
    v1::JobSpec spec = ConversionOf(job, kMain);
    *spec.mutable_surfaces() = destinations.surfaces;
    return OutputOf(session.Run(spec, {}, {}), kSurfaces);
  }
  if (std::ranges::count(job.outputs(), kSurfaces, &v1::Output::role) == 0) {
    throw Refusal("the surfaces are too large to make; for the labels: tomoseg jobs fetch " +
                  job.id() + " -o OUT");
  }
  return OutputOf(job, kSurfaces);
}

/// A mesh as OUT stands for the surfaces, and the labels are then not saved.
void NameSurfaces(const Arguments& arguments, Destinations& destinations) {
  fs::path& path = destinations.paths[kSurfaces] = SurfaceDestination(arguments.surfaces);
  if (MeshFormatOf(arguments.output)) {
    if (!path.empty()) throw Refusal("OUT is a mesh, so leave out --surfaces");
    std::swap(path, destinations.paths[kMain]);
  }
  const auto format = MeshFormatOf(path) ? MeshFormatOf(path) : arguments.surface_format;
  if (arguments.surface_format && (path.empty() || format != arguments.surface_format)) {
    throw Refusal("--surface-format is for --surfaces with a folder or a zip");
  }
  destinations.surfaces.set_format(format.value_or(v1::SurfaceOptions::FORMAT_STL));
  destinations.job_makes_surfaces = arguments.spec.has_surfaces();
}

/// An output of `job` in the format that `path` calls for.
v1::Blob BlobFor(Session& session, const v1::Job& job, const std::string& role,
                 const fs::path& path, v1::Format slices) {
  if (!IsVolume(role)) return OutputOf(job, role);
  const v1::Format format = FormatOf(path, slices);
  if (format == job.format()) return OutputOf(job, role);
  if (format != v1::FORMAT_DICOM) return Converted(session, job, role, format);
  if (std::ranges::count(job.outputs(), "seg", &v1::Output::role) == 0) {
    throw Refusal(path.string() +
                  ": the job wrote no SEG; fetch its labels in another format, "
                  "and convert them with --reference SERIES");
  }
  return OutputOf(job, "seg");
}

}  // namespace

Destinations NamedOutputs(const Arguments& arguments) {
  Destinations destinations = {{{kMain, arguments.output},
                                {"uncertainty", arguments.uncertainty},
                                {"preview", arguments.preview},
                                {"measurements", arguments.measurements},
                                {"picture", arguments.picture},
                                {kReport, arguments.report}},
                               arguments.slices};
  NameSurfaces(arguments, destinations);
  std::erase_if(destinations.paths, [](const auto& entry) { return entry.second.empty(); });
  return destinations;
}

Destinations CheckedOutputs(const Arguments& arguments, std::span<const LocalInput> inputs) {
  if (arguments.output.empty() && arguments.surfaces.empty()) {
    throw Refusal(arguments.spec.has_convert() ? "name the file to write after IN"
                                               : "name the file to write with -o");
  }
  Destinations destinations = NamedOutputs(arguments);
  std::vector<fs::path> paths;
  for (const auto& [role, path] : destinations.paths) {
    if (role == kSurfaces && NamesFolder(path)) {
      CheckOutputs({&path, 1}, {});  // It may hold the inputs, or the slices of the labels.
      continue;
    }
    if (IsVolume(role) && FormatOf(path, arguments.slices) == v1::FORMAT_DICOM && role != kMain) {
      throw Refusal(path.string() + ": only labels can be written as DICOM");
    }
    if (!IsVolume(role) && NamesFolder(path)) throw Refusal(path.string() + ": it is not a file");
    paths.push_back(path);
  }
  CheckOutputs(paths, inputs);
  return destinations;
}

v1::Blob OutputOf(const v1::Job& job, const std::string& role) {
  const std::string name = RoleIn(job, role);
  const auto output = std::ranges::find(job.outputs(), name, &v1::Output::role);
  if (output == job.outputs().end()) throw Refusal("the job has no output called " + name);
  return output->blob();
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

std::list<PendingFile> FetchOutputs(Session& session, const v1::Job& job,
                                    const Destinations& destinations) {
  std::list<PendingFile> files;
  for (const auto& [role, path] : destinations.paths) {
    if (role == kReport) {
      files.emplace_back(path).file().Append(AsBytes(ToJson(job.report())));
    } else if (role == kSurfaces) {
      const v1::Blob blob = SurfacesOf(session, job, destinations);
      session.Download(
          blob, files.emplace_back(path, EndsIn(path, ".zip") ? nullptr : UnpackSurfaces).file());
    } else {
      const v1::Blob blob = BlobFor(session, job, role, path, destinations.slices);
      session.Download(blob,
                       files.emplace_back(path, NamesFolder(path) ? UnpackSlices : nullptr).file());
    }
  }
  return files;
}

}  // namespace tomoseg
