#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "engine/core/legend.h"
#include "engine/surfaces/mesher.h"

namespace tomoseg {

// Both are binary, and say in their header what `geometry` measures in, as 3D Slicer reads it.
void WriteStl(const std::filesystem::path& path, const Mesh& mesh, const Geometry& geometry);
void WritePly(const std::filesystem::path& path, const Mesh& mesh, const Geometry& geometry,
              const std::optional<Rgb>& colour);

/// As in "3_left_kidney", for a file's name on any system: only the letters and digits of `name`.
std::string FileStemOf(Label label, std::string_view name);

}  // namespace tomoseg
