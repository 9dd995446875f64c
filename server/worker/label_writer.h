#pragma once

#include <filesystem>

#include "engine/core/progress.h"
#include "engine/io/volume_file.h"

namespace tomoseg {

/// Whether no label is above 255. Here and below, the voxels are of type Label.
bool FitsBytes(const VolumeView& labels);

/// Writes a file of labels front to back, in 8 or 16 bits.
class LabelWriter {
 public:
  LabelWriter(const std::filesystem::path& path, FileFormat format, const VolumeInfo& grid,
              bool as_bytes);

  void Write(const VolumeView& labels, const Progress& progress = {});
  void Finish() { writer_.Finish(); }

 private:
  bool as_bytes_;
  VolumeWriter writer_;
};

/// All at once, in 8 bits if they fit.
void WriteLabelFile(const std::filesystem::path& path, FileFormat format, const VolumeView& labels,
                    const Progress& progress = {});

}  // namespace tomoseg
