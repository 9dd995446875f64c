#pragma once

#include <filesystem>
#include <string>

#include "engine/core/progress.h"
#include "server/worker/outputs.h"

namespace tomoseg {

/// Whether no label is above 255. Here and below, the voxels are of type Label.
bool FitsBytes(const VolumeView& labels);

/// Gives `writer` the labels, in 8 bits or in 16.
void WriteLabelsTo(VolumeWriter& writer, const VolumeView& labels, bool as_bytes,
                   const Progress& progress = {});

/// Writes labels front to back in the job's format, with their names and colours.
class LabelWriter {
 public:
  /// They take 8 bits if they `fit_bytes`, and so do any empty segments that the format lists.
  LabelWriter(Task& task, const std::string& role, const std::filesystem::path& path,
              const VolumeInfo& grid, bool fit_bytes);

  void Write(const VolumeView& labels, const Progress& progress = {}) {
    WriteLabelsTo(writer_, labels, as_bytes_, progress);
  }
  void Finish() { writer_.Finish(); }

 private:
  bool as_bytes_;
  OutputWriter writer_;
};

/// The grid with the type of such labels.
VolumeInfo LabelsOn(const VolumeInfo& grid, bool as_bytes);

}  // namespace tomoseg
