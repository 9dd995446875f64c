#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "engine/core/progress.h"
#include "engine/core/volume_source.h"
#include "engine/dicom/archive.h"
#include "engine/dicom/series.h"
#include "engine/dicom/skipped.h"
#include "engine/dicom/volume.h"

namespace tomoseg {

/// Refusals name these as --series UID, --acquisition N and --fill-gaps.
struct DicomOptions {
  /// Needed only if the upload holds several volumes.
  std::string series_uid;
  std::optional<int> acquisition;
  /// Interpolate across missing slices rather than refuse them.
  bool fill_gaps = false;
};

/// What can be told about a series without decoding it.
struct SeriesSummary {
  std::string uid;
  /// Set if the series has acquisitions to choose from; each then has a summary of its own.
  std::optional<int> acquisition;
  std::string modality;
  /// In UTF-8. It may name a patient, so it is for the upload's owner and never for a log.
  std::string description;
  int64_t frames = 0;
  /// Of the volume. If the series is unusable: its columns, rows and frames, and zero spacing.
  Shape shape;
  Vec3 spacing_mm;
  /// Why opening it without `fill_gaps` is refused, or empty.
  std::string unusable;
};

/// Whether some file is DICOM or a zip. Reads only the first bytes of each.
bool LooksLikeDicom(std::span<const InputFile> files);

/// The CT and MR series in a set of files and zips.
class DicomUpload {
 public:
  /// Unpacks zips and reads every header. `files` and `scratch_folder`, which the caller removes,
  /// must stay on disk for as long as any opened volume is read.
  DicomUpload(std::span<const InputFile> files, std::filesystem::path scratch_folder,
              const UploadLimits& limits = {}, const Progress& progress = {});

  /// In order of UID.
  std::vector<SeriesSummary> series() const;
  /// In the order of the files.
  const std::vector<SkippedFile>& skipped() const { return catalogue_.skipped; }

  /// The volume that `options` leave, which may outlive this object. Refuses unless there is
  /// exactly one, and it is whole. Damage inside compressed pixels may show only when they are
  /// read.
  ///
  /// If the headers allow values beyond int16, the series is decoded here to find its voxel type.
  std::unique_ptr<DicomVolume> Open(const DicomOptions& options = {},
                                    const Progress& progress = {}) const;

 private:
  const dicom::Series& Choose(const DicomOptions& options) const;
  std::pair<dicom::Stack, dicom::Grid> Arrange(const dicom::Series& series,
                                               const DicomOptions& options) const;
  /// Throws SeveralAcquisitions if one has to be chosen first.
  SeriesSummary Summarize(const dicom::Series& series, std::optional<int> acquisition) const;

  std::filesystem::path scratch_folder_;
  UploadLimits limits_;
  dicom::Catalogue catalogue_;
};

}  // namespace tomoseg
