#pragma once

// Formats that are a header and then one stream of voxels. Where ITK has a library for the header,
// that parses it; the voxels go through ByteReader and ByteWriter, because ITK's own readers accept
// truncated files, cannot stream compressed ones, and open whatever path a header names.

#include <bit>

#include "engine/io/byte_stream.h"
#include "engine/io/formats.h"

namespace tomoseg {

static_assert(std::endian::native == std::endian::little);

/// What a header says about a volume and where its voxels are.
struct Header {
  /// Marks voxels that end where their file does.
  static constexpr int64_t kAtEnd = -1;

  VolumeInfo info;
  Legend legend;
  std::vector<std::string> notes;

  /// Counts alpha, which comes last and is never read.
  int64_t stored_channels = 1;
  bool has_alpha = false;
  /// The channels alternate after this many of the volume's axes: 0 if a voxel's lie together.
  int axes_within_channel = 0;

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

/// The stream of voxels, from its first. `files` is the header's file, and a second if detached.
std::unique_ptr<ByteSource> OpenVoxels(const Header& header, std::span<const InputFile> files);

/// One channel of `voxels`.
std::unique_ptr<VolumeSource> OpenStored(const Header& header, std::unique_ptr<ByteSource> voxels,
                                         const ReadOptions& options);

/// Turns big-endian values of `type` into the machine's.
void SwapBytes(std::span<std::byte> values, VoxelType type);

/// Writes a header as it stands, and then voxels.
class StoredWriter : public FormatWriter {
 public:
  StoredWriter(const std::filesystem::path& path, std::string_view header, Compression compression);

  void Write(std::span<const std::byte> planes) override { stream_.Write(planes); }
  void Finish() override { stream_.Finish(); }

 protected:
  const File& file() const { return file_; }

 private:
  File file_;
  ByteWriter stream_;
};

/// A Writer's `fit`, for a format that holds any content.
inline Fit FitAll(const Content& content) { return {content.info.type}; }

/// A format's code for each VoxelType.
using TypeCodes = std::array<int, kVoxelTypeCount>;

/// Throws a Refusal if there is none.
VoxelType TypeWithCode(const TypeCodes& codes, int code);

[[noreturn]] void RefuseAxes();

}  // namespace tomoseg
