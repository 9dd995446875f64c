#pragma once

// Where the surfaces of a result go: into a zip, into a folder, or under the name of a mesh.

#include <filesystem>
#include <optional>

#include "tomoseg/v1/spec.pb.h"

namespace tomoseg {

/// The format of a path that ends in ".stl" or ".ply".
std::optional<v1::SurfaceOptions::Format> MeshFormatOf(const std::filesystem::path& path);

/// `path`, with a slash at its end unless it is a zip or a mesh.
std::filesystem::path SurfaceDestination(const std::filesystem::path& path);

/// Unpacks the output "surfaces" into a folder, replacing only files of the same names. If
/// `destination` is "out.stl", a lone surface gets that name, and several get names such as
/// "out_1_liver.stl", with a note.
void UnpackSurfaces(const std::filesystem::path& zip, const std::filesystem::path& destination);

}  // namespace tomoseg
