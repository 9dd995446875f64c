#pragma once

#include <filesystem>
#include <vector>

#include "engine/core/volume_source.h"
#include "engine/io/volume_file.h"

namespace tomoseg {

/// All of `source`, with each voxel cast to T.
template <typename T>
Volume<T> ReadAll(VolumeSource& source) {
  auto volume = Volume<T>::Zeros(source.info().shape, source.info().geometry);
  ForEachSlab(source, [&](int64_t first, const VolumeView& slab) {
    slab.Visit([&](const auto* voxels) {
      std::copy_n(voxels, slab.shape.Count(), volume.voxels.data() + first);
    });
  });
  return volume;
}

template <typename T>
Volume<T> ReadVolume(const std::filesystem::path& path) {
  return ReadAll<T>(*OpenVolume(std::vector{InputFile{"", path}}));
}

inline void WriteVolume(const std::filesystem::path& path, FileFormat format,
                        const VolumeView& volume) {
  VolumeWriter writer(path, format, volume);
  writer.Write(volume.bytes());
  writer.Finish();
}

}  // namespace tomoseg
