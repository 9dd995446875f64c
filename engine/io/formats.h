#pragma once

// What a format supplies. Each defines its Reader and Writers in a file of its own, and has a line
// in the tables of formats.cc. OpenVolume and VolumeWriter do all that formats have in common.

#include <string_view>

#include "engine/io/volume_file.h"

namespace tomoseg {

struct Reader {
  /// `start` is a file's first kStartBytes, or all of it if it is shorter.
  bool (*recognises)(std::string_view start);
  /// Heeds `options.channel`, which is never negative; unset, it means the first. For a channel
  /// that the file lacks, any source will do that tells the number of channels: it is not read.
  /// Alpha is no channel. Calls CheckPlausible before it reckons with sizes from a header.
  std::unique_ptr<VolumeSource> (*open)(std::span<const InputFile> files,
                                        const ReadOptions& options);
  /// Whether a volume may be many such files, loose or zipped, among others that are not.
  bool takes_slices = false;
  /// Whether the file may be gzipped as a whole. `start` is then inflated.
  bool takes_gzip = false;
};

inline constexpr size_t kStartBytes = 1024;

/// What is to be written.
struct Content {
  VolumeInfo info;
  /// Set if the voxels are labels. It need not list all that occur.
  std::optional<Legend> labels;
};

/// How a format will hold some content.
struct Fit {
  /// The type to store the voxels in.
  VoxelType type;
  /// What will be lost, a sentence each.
  std::vector<std::string> notes;
};

class FormatWriter {
 public:
  virtual ~FormatWriter() = default;

  /// Takes the next whole xy planes.
  virtual void Write(std::span<const std::byte> planes) = 0;
  /// Called once, after the last plane.
  virtual void Finish() = 0;
};

struct Writer {
  /// Throws a Refusal if the format cannot hold the content.
  Fit (*fit)(const Content& content);
  /// `content` has the type that `fit` chose, and so will the planes.
  std::unique_ptr<FormatWriter> (*create)(const std::filesystem::path& path,
                                          const Content& content);
};

/// A Writer's `create`, for a class whose constructor takes the same arguments.
template <typename Class>
std::unique_ptr<FormatWriter> Create(const std::filesystem::path& path, const Content& content) {
  return std::make_unique<Class>(path, content);
}

extern const Reader kAmiraReader, kHdf5Reader, kMetaImageReader, kMrcReader, kNiftiReader,
    kNrrdReader, kStackReader;
extern const Writer kAmiraWriter, kBigTiffWriter, kHdf5Writer, kMetaImageWriter, kMrcWriter,
    kNiftiGzWriter, kNiftiWriter, kNrrdWriter, kOmeTiffWriter, kPngSlicesWriter, kRawWriter,
    kSlicerWriter, kTiffSlicesWriter, kTiffWriter;

/// The reader of the first of `files` that has one. Throws a Refusal if none has.
const Reader& ReaderOf(std::span<const InputFile> files);
const Writer& WriterOf(FileFormat format);

/// Opens what `options.raw` describes.
std::unique_ptr<VolumeSource> OpenRaw(std::span<const InputFile> files, const ReadOptions& options);

/// Throws a Refusal for an axis with no voxels, a count of bytes that could overflow, or a geometry
/// that has no inverse.
void CheckPlausible(const VolumeInfo& info, int64_t channels = 1);

/// Throws a Refusal unless there is just one.
const std::filesystem::path& OnlyFile(std::span<const InputFile> files);

}  // namespace tomoseg
