#pragma once

// The outputs that are volumes, in the job's format.

#include <filesystem>
#include <optional>
#include <string>

#include "engine/io/volume_file.h"
#include "server/worker/task.h"

namespace tomoseg {

/// The role of a job's parts.
inline constexpr const char* kTimePointRole = "time_point";

/// In the scratch folder, a Geometry that the outputs have in place of the image's.
inline constexpr const char* kDrawnGeometry = "drawn_geometry";

/// For volumes that are labels, or else for images and maps.
FileFormat FileFormatOf(const Task& task, bool labels);

/// Refuses a job whose format cannot hold labels on `grid`.
void CheckLabelsWritable(Task& task, const VolumeInfo& grid);

/// Writes a volume of `role` to `path`. The report gets what the format cannot hold, and the layout
/// of bare voxels. `labels` is as for VolumeWriter.
class OutputWriter : public VolumeWriter {
 public:
  OutputWriter(Task& task, const std::string& role, const std::filesystem::path& path,
               const VolumeInfo& info, const std::optional<Legend>& labels = {});
};

void WriteOutput(Task& task, const std::string& role, const VolumeView& volume,
                 const std::optional<Legend>& labels = {});
/// From a volume that was saved under the role's name. In FORMAT_RAW that file is the output.
void WriteSavedOutput(Task& task, const std::string& role, const Scratch& files);

}  // namespace tomoseg
