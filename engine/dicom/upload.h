#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "engine/core/progress.h"
#include "engine/core/volume_source.h"
#include "engine/dicom/seg_volume.h"
#include "engine/dicom/series.h"
#include "engine/dicom/skipped.h"
#include "engine/dicom/volume.h"
#include "engine/io/archive.h"

namespace tomoseg {

/// Refusals name these as --series UID, --acquisition N, --fill-gaps and --segments.
struct DicomOptions {
  /// Needed only if the upload holds several volumes.
  std::string series_uid;
  std::optional<int> acquisition;
  /// Interpolate across missing slices rather than refuse them.
  bool fill_gaps = false;
  /// The numbers of the segments to read from a SEG; all if there are none.
  std::vector<int> segments;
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
  /// If it is a SEG, by number.
  std::map<int, Segment> segments;

  void SetGrid(const VolumeInfo& volume) {
    shape = volume.shape;
    for (int axis = 0; axis < 3; ++axis) spacing_mm[axis] = volume.geometry.SpacingMm(axis);
  }
};

/// Whether some file is DICOM or a zip. Reads only the first bytes of each.
bool LooksLikeDicom(std::span<const InputFile> files);

/// The CT and MR series and the SEGs in a set of files and zips.
class DicomUpload {
 public:
  /// Unpacks zips and reads every header. `files` and `scratch_folder`, which the caller removes,
  /// must stay on disk for as long as any opened volume is read.
  DicomUpload(std::span<const InputFile> files, std::filesystem::path scratch_folder,
              const UploadLimits& limits = {}, const Progress& progress = {});

  /// In order of UID, and then the SEGs, which are decoded to see whether their segments overlap.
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
  /// The slices of the volume that Open would give, with nothing decoded.
  SourceSlices Source(const DicomOptions& options = {}) const;

  /// Whether `options` name a SEG, or there is nothing else.
  bool MeansSegmentation(const DicomOptions& options) const;
  /// The one SEG that `options` name, or else that belongs to `series`. If that is null, the SEG
  /// takes the grid of its own series where the upload holds that too.
  std::unique_ptr<SegVolume> OpenSegmentation(const DicomOptions& options = {},
                                              const SourceSlices* series = nullptr) const;

 private:
  const dicom::Instance& ChooseSegmentation(const DicomOptions& options,
                                            const SourceSlices* series) const;
  std::unique_ptr<SegVolume> OpenSegmentation(const dicom::Instance& file,
                                              const DicomOptions& options,
                                              const SourceSlices* series) const;
  SeriesSummary SummarizeSegmentation(const dicom::Instance& file) const;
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
