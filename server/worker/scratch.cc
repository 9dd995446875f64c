#include "server/worker/scratch.h"

#include <unistd.h>

#include <algorithm>

#include "engine/core/time_points.h"

namespace tomoseg {

namespace fs = std::filesystem;

bool IsAllZero(std::span<const std::byte> bytes) {
  return bytes.empty() || (bytes[0] == std::byte{0} &&
                           std::memcmp(bytes.data(), bytes.data() + 1, bytes.size() - 1) == 0);
}

void WriteUnlessZero(const File& file, int64_t offset, std::span<const std::byte> bytes) {
  constexpr size_t kBlockBytes = size_t{1} << 17;
  for (size_t first = 0; first < bytes.size(); first += kBlockBytes) {
    const auto block = bytes.subspan(first, std::min(kBlockBytes, bytes.size() - first));
    if (!IsAllZero(block)) file.WriteAt(offset + first, block);
  }
}

File Scratch::Create(const std::string& name) const {
  fs::remove(Path(name));
  return File::Create(Path(name));
}

void Scratch::Link(const std::string& name, const fs::path& file) const {
  fs::remove(Path(name));
  std::error_code no_links;  // Some file systems have none, and all limit their number.
  fs::create_hard_link(file, Path(name), no_links);
  if (no_links) fs::copy_file(file, Path(name));
}

void Scratch::LinkVolume(const std::string& name, const Scratch& from,
                         const std::string& its_name) const {
  Link(name + ".info", from, its_name + ".info");
  Link(name, from, its_name);
}

void Scratch::LinkAll(const Scratch& from) const {
  for (const fs::path& file : fs::directory_iterator(from.folder_)) {
    const std::string name = file.filename();
    if (name.starts_with(from.prefix_)) Link(name.substr(from.prefix_.size()), file);
  }
}

File Scratch::CreateVolume(const std::string& name, const VolumeInfo& info) const {
  Save(name + ".info", info);
  File file = Create(name);
  CheckErrno(ftruncate(file.descriptor(), info.Bytes()), "cannot write");
  return file;
}

void Scratch::SaveVolume(const std::string& name, const VolumeView& volume) const {
  WriteUnlessZero(CreateVolume(name, volume), 0, volume.bytes());
}

void Scratch::SaveVolume(const std::string& name, VolumeSource& source,
                         const std::function<void(int64_t, const VolumeView&)>& inspect) const {
  Save(name + ".info", source.info());
  const File file = Create(name);
  ForEachSlab(source, [&](int64_t first_voxel, const VolumeView& slab) {
    inspect(first_voxel, slab);
    file.Append(slab.bytes());
  });
}

SavedVolume Scratch::OpenVolume(const std::string& name) const {
  return {InfoOf(name), Path(name)};
}

SavedVolume Scratch::OpenTimePoint(const std::string& name, int64_t time) const {
  const VolumeInfo whole = InfoOf(name);
  const VolumeInfo one = whole.shape[kTimeAxis] > 1 ? OneTimePoint(whole) : whole;
  return {one, Path(name), time * one.Bytes()};
}

}  // namespace tomoseg
