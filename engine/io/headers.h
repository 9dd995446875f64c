#pragma once

// The header of each format. ITK's format libraries parse them; the voxels go through ByteReader
// and ByteWriter, because ITK's own readers accept truncated files, cannot stream compressed ones,
// and open whatever path a header names.

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <filesystem>
#include <span>
#include <string>

#include "base/error.h"
#include "engine/core/volume.h"
#include "engine/io/byte_stream.h"

namespace tomoseg {

static_assert(std::endian::native == std::endian::little);

/// What a header says about a volume and where its voxels are.
struct Header {
  /// Marks voxels that end where their file does.
  static constexpr int64_t kAtEnd = -1;

  VolumeInfo info;
  /// Whether the voxels are in a second file.
  bool detached = false;
  /// Where the possibly compressed stream starts, and the bytes to drop after inflating.
  int64_t offset = 0;
  int64_t skip = 0;
  bool compressed = false;
  bool big_endian = false;
  /// A voxel's value is `slope * stored + intercept`.
  double slope = 1;
  double intercept = 0;
};

Header ReadNiftiHeader(const std::filesystem::path& path, Compression compression);
Header ReadNrrdHeader(const std::filesystem::path& path);
Header ReadMetaImageHeader(const std::filesystem::path& path);

std::string NiftiHeader(const VolumeInfo& info);
/// Announces gzip data.
std::string NrrdHeader(const VolumeInfo& info);
/// Announces zlib data. Its length does not depend on `compressed_bytes`.
std::string MetaImageHeader(const VolumeInfo& info, int64_t compressed_bytes);

/// A format's code for each VoxelType.
using TypeCodes = std::array<int, kVoxelTypeCount>;

inline VoxelType TypeWithCode(const TypeCodes& codes, int code) {
  const auto* found = std::ranges::find(codes, code);
  if (found == codes.end()) {
    throw Refusal("the voxels are not plain numbers (colour or complex): save one grey channel");
  }
  return static_cast<VoxelType>(found - codes.begin());
}

[[noreturn]] inline void RefuseChannels(int64_t channels) {
  throw Refusal(fmt::format("each voxel has {} channels: save the one to segment", channels));
}

inline int DeclaredAxes(const VolumeInfo& info) {
  return std::max(info.shape.Rank(), info.geometry.declared_axes);
}

/// Turns LPS into RAS, and back.
inline Affine FlipLpsRas(const Affine& affine) { return Affine::Scaling({-1, -1, 1}) * affine; }

inline Affine Scaled(const Affine& affine, double factor) {
  return Affine::Scaling({factor, factor, factor}) * affine;
}

/// A placement as NRRD and MetaImage hold it: in a space with as many axes as the array.
struct PlacementMatrix {
  /// In units of `unit_mm` millimetres.
  PlacementMatrix(const VolumeInfo& info, double unit_mm);

  int axes;
  std::array<std::array<double, kMaxAxes>, kMaxAxes> steps{};
  std::array<double, kMaxAxes> origin{};
};

}  // namespace tomoseg
