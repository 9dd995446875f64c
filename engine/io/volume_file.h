#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/file.h"
#include "engine/core/volume_source.h"

namespace tomoseg {

/// Voxels with no header. A voxel's channels lie together; then x varies fastest.
struct RawLayout {
  /// Along x, y, z and time, for as many axes as the volume has.
  std::vector<int64_t> size;
  VoxelType type = VoxelType::kUint8;
  bool big_endian = false;
  int64_t header_bytes = 0;
  int channels = 1;
};

/// Where voxels lie, in LPS. A vector that is empty states nothing.
struct Placement {
  /// Along each axis of space.
  std::vector<double> spacing_mm;
  std::vector<double> origin_mm;
  /// The unit vectors of x, y and z, one after the other.
  std::vector<double> directions;
  double time_step_s = 0;
};

/// What the files of a volume do not say themselves. An option that does not apply is refused.
struct ReadOptions {
  std::optional<RawLayout> raw;
  /// What it states replaces what the file states.
  std::optional<Placement> placement;
  /// Counts from 0. Without it, channels that are all equal count as one; if they differ, the
  /// source tells their number and refuses to be read.
  std::optional<int> channel;
  /// The path of the array in an HDF5 file.
  std::string dataset;
  /// The names of the segments to read from a Slicer segmentation; all of them if empty.
  std::vector<std::string> segments;
  /// Its names and colours replace those that the file gives the same labels.
  Legend legend;
  /// For labels, the size of their image. A segmentation that says it was cropped from an image of
  /// this size is read at full size, so that it fits even an image with no geometry.
  std::optional<Shape> drawn_on;
  /// Where a zip is unpacked for as long as it is read; the system's temporary folder if empty.
  std::filesystem::path scratch_folder;
};

/// Whether `files` are for OpenVolume: some file is in one of its formats or is a zip of slices,
/// and none is DICOM. Reads only the first bytes of each.
bool HoldsVolume(std::span<const InputFile> files);

/// Opens a volume in any format, told by content. `files` is one file, a detached header followed
/// by its data, or slices; no other file is opened, whatever a header names. Throws a Refusal for
/// what cannot be read.
std::unique_ptr<VolumeSource> OpenVolume(std::span<const InputFile> files,
                                         const ReadOptions& options = {});

enum class FileFormat {
  kNifti,
  kNiftiGz,
  kNrrd,
  kMetaImage,
  kTiff,
  kBigTiff,
  kOmeTiff,
  kTiffSlices,
  kPngSlices,
  kAmira,
  kSlicerSegmentation,
  kMrc,
  kHdf5,
  kRaw,
};

/// Throws a Refusal if `format` cannot hold a volume like this. `labels` is as for VolumeWriter.
void CheckWritable(FileFormat format, const VolumeInfo& info,
                   const std::optional<Legend>& labels = {});

class FormatWriter;

/// Writes a volume front to back, a slab at a time. The file is whole once Finish returns.
class VolumeWriter {
 public:
  /// `labels` is set if the voxels are labels, even if none has a name.
  VolumeWriter(const std::filesystem::path& path, FileFormat format, const VolumeInfo& info,
               const std::optional<Legend>& labels = {});
  ~VolumeWriter();

  /// Takes any whole number of voxels. Where the format lacks their type they are stored in
  /// another, and a value that this would change is refused.
  void Write(std::span<const std::byte> slab);
  void Finish();

  /// What the format could not hold, a sentence each. Known from the start.
  const std::vector<std::string>& notes() const { return notes_; }

 private:
  void WritePlanes(std::span<const std::byte> planes);

  VolumeInfo info_;
  VoxelType stored_type_;
  int64_t unwritten_bytes_;
  std::vector<std::string> notes_;
  std::vector<std::byte> partial_plane_;
  std::unique_ptr<FormatWriter> writer_;
};

}  // namespace tomoseg
