#pragma once

#include <cmath>
#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "engine/core/volume.h"
#include "engine/io/archive.h"

namespace tomoseg {

/// One frame of a DICOM series.
struct SourceSlice {
  /// The centre of its first pixel, in patient space.
  Vec3 position_mm;
  FileOrigin origin;
  /// Counts from 0 within the file.
  int64_t frame = 0;
  /// Empty if an anonymiser has removed them.
  std::string sop_class_uid, sop_instance_uid;
  bool is_in_multiframe = false;
};

/// The frames that a volume was made from, as plain data that can pass between processes.
struct SourceSlices {
  /// Columns, rows, slices and time points.
  Shape shape;
  /// From one column to the next, and from one row to the next, in patient space.
  Vec3 column_step_mm, row_step_mm;
  /// Along the slices' normal, and then in time.
  std::vector<SourceSlice> slices;
  /// Those of the first slice.
  std::string study_uid, series_uid, frame_of_reference_uid;
  /// The file of the first slice, which tells the patient and the study.
  std::filesystem::path first_file;
  /// Of the first slice; zero if unstated.
  double thickness_mm = 0;
  /// Whether the slices are equally far apart.
  bool is_even = true;
  bool may_be_lossy = false;
  /// The shape and geometry of the volume.
  VolumeInfo volume;

  void Save(const std::filesystem::path& path) const;
  static SourceSlices Load(const std::filesystem::path& path);
};

/// Refuses a series that lacks the UIDs by which a DICOM object would refer to it.
void CheckCanBeReferredTo(const SourceSlices& source);

/// Rounds an index. Ties go up whatever rounding noise they carry, so that a slice which is shifted
/// by half a voxel moves as a whole.
inline double NearestIndex(double index) { return std::floor(index + 0.500001); }

/// Whether the planes of `volume` are the source slices themselves.
bool LiesOnSourceSlices(const VolumeInfo& volume, const SourceSlices& source);

/// Gives each pixel of the source slices the label of the nearest voxel, or 0 outside `labels`,
/// which may be on any grid but must have as many time points.
///
/// Plane k of the result lies at `source.slices[k].position_mm`. The result's own geometry is
/// sheared for a tilted series and only the mean for an uneven one, so it suits a SEG, which places
/// each frame, and not a NIfTI or NRRD file.
Volume<Label> OntoSourceSlices(const VolumeView& labels, const SourceSlices& source);

}  // namespace tomoseg
