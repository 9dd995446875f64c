#include "engine/surfaces/mesh_file.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cctype>

#include "base/file.h"

namespace tomoseg {
namespace {

static_assert(std::endian::native == std::endian::little);

/// Appends values to a file as they lie in memory.
class Records {
 public:
  Records(const std::filesystem::path& path, std::string header)
      : file_(File::Create(path)), pending_(std::move(header)) {}

  void Add(const auto&... values) {
    constexpr size_t kBytesAtOnce = size_t{1} << 20;
    (pending_.append(reinterpret_cast<const char*>(&values), sizeof(values)), ...);
    if (pending_.size() >= kBytesAtOnce) Flush();
  }

  void Flush() {
    file_.Append(AsBytes(pending_));
    pending_.clear();
  }

 private:
  File file_;
  std::string pending_;
};

std::string_view RemarkOn(const Geometry& geometry) {
  return geometry.known == Geometry::Known::kNothing ? "tomoseg surface in voxels. SPACE=LPS"
                                                     : "tomoseg surface in mm. SPACE=LPS";
}

std::array<float, 3> NormalOf(const Mesh& mesh, const std::array<uint32_t, 3>& triangle) {
  const auto corner = [&](int which) {
    const auto& [x, y, z] = mesh.vertices[triangle[which]];
    return Vec3{x, y, z};
  };
  const Vec3 across = Cross(corner(1) - corner(0), corner(2) - corner(0));
  const Vec3 unit = across == Vec3{} ? across : across * (1 / Norm(across));
  return {static_cast<float>(unit.x), static_cast<float>(unit.y), static_cast<float>(unit.z)};
}

/// Whether the UTF-8 character that starts with `lead` belongs to a script. The blocks that are
/// left out hold controls, marks of direction, and look-alikes of the slash.
bool IsLetterOrDigit(uint8_t lead) {
  if (lead < 0x80) return std::isalnum(lead) != 0;
  return lead >= 0xc3 && lead <= 0xed && lead != 0xe2;
}

}  // namespace

void WriteStl(const std::filesystem::path& path, const Mesh& mesh, const Geometry& geometry) {
  Records records(path, fmt::format("{:80}", RemarkOn(geometry)));
  records.Add(static_cast<uint32_t>(mesh.triangles.size()));
  for (const std::array<uint32_t, 3>& triangle : mesh.triangles) {
    records.Add(NormalOf(mesh, triangle), mesh.vertices[triangle[0]], mesh.vertices[triangle[1]],
                mesh.vertices[triangle[2]], uint16_t{0});
  }
  records.Flush();
}

void WritePly(const std::filesystem::path& path, const Mesh& mesh, const Geometry& geometry,
              const std::optional<Rgb>& colour) {
  Records records(
      path,
      fmt::format("ply\nformat binary_little_endian 1.0\ncomment {}\nelement vertex {}\n"
                  "property float x\nproperty float y\nproperty float z\n{}element face {}\n"
                  "property list uchar int vertex_indices\nend_header\n",
                  RemarkOn(geometry), mesh.vertices.size(),
                  colour ? "property uchar red\nproperty uchar green\nproperty uchar blue\n" : "",
                  mesh.triangles.size()));
  for (const std::array<float, 3>& vertex : mesh.vertices) {
    records.Add(vertex);
    if (colour) records.Add(*colour);
  }
  for (const std::array<uint32_t, 3>& triangle : mesh.triangles) records.Add(uint8_t{3}, triangle);
  records.Flush();
}

std::string FileStemOf(Label label, std::string_view name) {
  constexpr size_t kLongestStem = 64;
  std::string stem = std::to_string(label);
  bool in_word = false;
  while (!name.empty() && stem.size() < kLongestStem) {
    const auto lead = static_cast<uint8_t>(name.front());
    const size_t bytes = std::max(std::countl_one(lead), 1);
    const std::string_view character = name.substr(0, bytes);
    const bool is_whole = character.size() == bytes &&
                          std::all_of(character.begin() + 1, character.end(),
                                      [](uint8_t byte) { return std::countl_one(byte) == 1; });
    const bool is_kept = is_whole && IsLetterOrDigit(lead);
    if (is_kept) stem.append(in_word ? "" : "_").append(character);
    in_word = is_kept;
    name.remove_prefix(is_whole ? bytes : 1);
  }
  return stem;
}

}  // namespace tomoseg
