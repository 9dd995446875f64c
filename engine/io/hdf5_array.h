#pragma once

// Finding the volume in an HDF5 file, and what its attributes say of it.

#include <filesystem>

#include "engine/core/legend.h"
#include "engine/io/hdf5_library.h"

namespace tomoseg::hdf5 {

struct Array {
  Id file;
  std::string path;
  /// The size along each of the array's axes, the slowest first.
  std::vector<hsize_t> size;
  /// What each of those is: one of "xyztc".
  std::string axes;
  /// Empty unless it is stored in chunks.
  std::vector<hsize_t> chunk;

  VolumeInfo info;
  int64_t channels = 1;
  Legend legend;
  std::vector<std::string> notes;
};

/// The array at `path`, or if that is empty the file's only volume. Throws a Refusal if there is
/// none, or if reading it would reach beyond the file.
Array FindArray(const std::filesystem::path& file, const std::string& path);

/// Properties for opening an array that follow no link into another file.
Id AccessWithinFile();

}  // namespace tomoseg::hdf5
