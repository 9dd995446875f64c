#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/file.h"
#include "engine/core/progress.h"
#include "engine/core/volume_source.h"
#include "engine/dicom/grid.h"
#include "engine/dicom/resampler.h"
#include "engine/dicom/source_slices.h"
#include "engine/dicom/stack.h"

namespace tomoseg {

/// A DICOM series as a volume with right-angled axes and even spacing; see DicomUpload::Open.
///
/// Voxels are rescaled values: int16 if every one of the series fits, and else float32. Padding and
/// what lies outside tilted slices are -1024 in CT and 0 in MR.
class DicomVolume : public VolumeSource {
 public:
  /// `notes` are put before the volume's own.
  DicomVolume(dicom::Stack stack, dicom::Grid grid, std::vector<std::string> notes,
              const std::filesystem::path& scratch_folder, const Progress& progress);

  const VolumeInfo& info() const override { return info_; }
  void Read(std::span<std::byte> slab) override;

  /// "CT" or "MR".
  const std::string& modality() const { return stack_.frames.front().instance->modality; }
  /// What was assumed, changed or left out, a line each, with nothing that identifies a patient.
  std::vector<std::string> notes() const override { return notes_; }
  /// If not, the volume's planes are the source slices themselves.
  bool is_resampled() const { return grid_.is_resampled; }
  SourceSlices source_slices() const { return dicom::SourceSlicesOf(stack_, grid_); }

 private:
  void Rewind();
  /// Writes the volume to `spool_` as int16, giving up at the first value that does not fit.
  bool TrySpooling(const std::filesystem::path& scratch_folder, const Progress& progress);

  dicom::Stack stack_;
  dicom::Grid grid_;
  VolumeInfo info_;
  std::vector<std::string> notes_;
  std::optional<dicom::Resampler> resampler_;
  /// If only the pixels could settle the voxel type, this saves decoding them a second time.
  std::optional<File> spool_;
  int64_t spool_offset_ = 0;
};

}  // namespace tomoseg
