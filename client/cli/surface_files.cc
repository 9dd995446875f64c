#include "client/cli/surface_files.h"

#include <fmt/format.h>

#include <regex>

#include "base/error.h"
#include "client/cli/files.h"
#include "client/cli/slice_folder.h"

namespace tomoseg {
namespace {

namespace fs = std::filesystem;

bool IsSurfaceName(const std::string& name) {
  static const std::regex kName(R"(t?[0-9]+[^\x00-\x2f\x7f]{0,99}\.(stl|ply))");
  return name.size() < 256 && std::regex_match(name, kName);
}

}  // namespace

std::optional<v1::SurfaceOptions::Format> MeshFormatOf(const fs::path& path) {
  if (EndsIn(path, ".stl")) return v1::SurfaceOptions::FORMAT_STL;
  if (EndsIn(path, ".ply")) return v1::SurfaceOptions::FORMAT_PLY;
  return std::nullopt;
}

fs::path SurfaceDestination(const fs::path& path) {
  return path.empty() || EndsIn(path, ".zip") || MeshFormatOf(path) ? path : path / "";
}

void UnpackSurfaces(const fs::path& zip, const fs::path& destination) {
  const bool is_folder = NamesFolder(destination);
  if (is_folder) MakeFolder(destination);
  const fs::path whole = Resolved(destination);
  const fs::path folder = is_folder ? whole : whole.parent_path();
  const TemporaryPath unpacked(folder);
  const std::vector<std::string> names = Unzip(zip, *unpacked, IsSurfaceName);
  if (!is_folder && names.empty()) {
    throw Refusal(destination.string() + ": there is no surface, since no voxel has a label");
  }
  if (!is_folder && names.size() == 1) return Replace(whole, *unpacked / names[0]);
  const std::string prefix = is_folder ? "" : whole.stem().string() + "_";
  for (const std::string& name : names) Replace(folder / (prefix + name), *unpacked / name);
  if (is_folder) return;
  fmt::print(stderr, "note: each of the {} surfaces has a file of its own, such as {}\n",
             names.size(), prefix + names[0]);
}

}  // namespace tomoseg
