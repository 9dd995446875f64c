#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <vector>

#include "engine/core/progress.h"
#include "engine/core/volume_source.h"

namespace tomoseg {

/// How far an upload may grow as it is unpacked.
struct UploadLimits {
  /// Loose files and entries of zips together.
  int64_t files = 100'000;
  /// Bounds the contents of all zips and, separately, a decoded volume at two bytes a voxel.
  int64_t expanded_bytes = int64_t{32} << 30;
};

/// Where in an upload a file came from.
struct FileOrigin {
  /// An index into the uploaded files.
  int64_t file = 0;
  /// An index into that file's directory, if it is a zip.
  std::optional<int64_t> zip_entry;

  auto operator<=>(const FileOrigin&) const = default;
};

struct UnpackedFile : InputFile {
  FileOrigin origin;
};

/// Returns `files` with each zip replaced by the files in it, which are written to `scratch_folder`
/// under names of our own. A zip within a zip stays closed. Refuses a zip that is damaged or
/// encrypted, and an upload that passes `limits`.
std::vector<UnpackedFile> Unpack(std::span<const InputFile> files,
                                 const std::filesystem::path& scratch_folder,
                                 const UploadLimits& limits, const Progress& progress);

}  // namespace tomoseg
