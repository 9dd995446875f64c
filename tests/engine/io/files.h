#pragma once

#include <fstream>

#include "engine/core/random.h"
#include "engine/io/volume_file.h"
#include "tests/support/data.h"
#include "tests/support/refusal.h"
#include "tests/support/volumes.h"

namespace tomoseg {

/// All that a source gives.
struct Loaded {
  VolumeInfo info;
  std::vector<double> voxels;
  Legend legend;
  std::vector<std::string> notes;
};

inline std::unique_ptr<VolumeSource> Open(const std::filesystem::path& path,
                                          const ReadOptions& options = {}) {
  return OpenVolume(std::vector{InputFile{"", path}}, options);
}

inline Loaded Load(const std::filesystem::path& path, const ReadOptions& options = {}) {
  const std::unique_ptr<VolumeSource> source = Open(path, options);
  const Volume<double> volume = ReadAll<double>(*source);
  return {source->info(),
          {volume.voxels.begin(), volume.voxels.end()},
          source->legend(),
          source->notes()};
}

inline Loaded LoadSample(const std::string& name, const ReadOptions& options = {}) {
  return Load(SharedData("formats/" + name), options);
}

/// How far apart the two put a voxel, in voxels.
inline double Drift(const Affine& a, const Affine& b) {
  const Vec3 far{10, 20, 30};
  return Norm(b.Inverse()(a(far)) - far);
}

class FilesTest : public testing::Test {
 protected:
  const std::filesystem::path& Put(const std::string& content) {
    std::ofstream(path_, std::ios::binary) << content;
    return path_;
  }

  /// For IsRefused.
  auto Loading(const std::string& content, const ReadOptions& options = {}) {
    return [=, this] { Load(Put(content), options); };
  }

  /// In pieces that are not whole planes. Returns the writer's notes.
  std::vector<std::string> Save(FileFormat format, const VolumeView& volume,
                                const std::optional<Legend>& labels = {}) {
    VolumeWriter writer(path_, format, volume, labels);
    std::span<const std::byte> left = volume.bytes();
    for (uint64_t piece = 0; !left.empty(); ++piece) {
      const size_t bytes = (1 + RandomBits(7, piece) % 150) * BytesPer(volume.type);
      writer.Write(left.first(std::min(bytes, left.size())));
      left = left.subspan(std::min(bytes, left.size()));
    }
    writer.Finish();
    return writer.notes();
  }

  TemporaryFolder folder_;
  std::filesystem::path path_ = folder_ / "volume";
};

}  // namespace tomoseg
