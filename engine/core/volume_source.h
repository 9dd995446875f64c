#pragma once

#include <algorithm>
#include <cstddef>
#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "engine/core/legend.h"
#include "engine/core/volume.h"

namespace tomoseg {

/// One of the files that together make an input.
struct InputFile {
  /// As the user had it, with any folders. It is only ever compared, never opened or shown.
  std::string name;
  std::filesystem::path path;
};

/// A volume that is decoded front to back, a slab at a time.
class VolumeSource {
 public:
  virtual ~VolumeSource() = default;

  /// Known before any voxel is read.
  virtual const VolumeInfo& info() const = 0;
  /// Fills `slab` with the next whole xy planes, in the machine's byte order. Throws a Refusal if
  /// the file ends early or is damaged.
  virtual void Read(std::span<std::byte> slab) = 0;

  /// What the file says of its labels. Known before any voxel is read.
  virtual Legend legend() const { return {}; }
  /// How many the file has. `Read` gives the one that was asked for when it was opened.
  virtual int channels() const { return 1; }
  /// What was assumed or skipped, a sentence each. Whole once all voxels are read.
  virtual std::vector<std::string> notes() const { return {}; }
};

/// Reads all of `source`, calling `use(first_voxel, slab)` for each slab of a few megabytes.
template <typename Use>
void ForEachSlab(VolumeSource& source, const Use& use) {
  constexpr int64_t kSlabBytes = int64_t{4} << 20;
  const VolumeInfo& info = source.info();
  const int64_t plane_voxels = info.shape.Stride(2);
  const int64_t plane_bytes = plane_voxels * BytesPer(info.type);
  const int64_t planes = info.shape[2] * info.shape[3];
  const int64_t most_planes = std::clamp<int64_t>(kSlabBytes / plane_bytes, 1, planes);
  HostBuffer<std::byte> buffer(most_planes * plane_bytes);
  for (int64_t plane = 0; plane < planes; plane += most_planes) {
    VolumeView slab{info, buffer.data()};
    slab.shape.size = {info.shape[0], info.shape[1], std::min(most_planes, planes - plane), 1};
    source.Read({buffer.data(), static_cast<size_t>(slab.Bytes())});
    use(plane * plane_voxels, slab);
  }
}

}  // namespace tomoseg
