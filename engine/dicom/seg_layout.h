#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "engine/dicom/dicom_file.h"
#include "engine/dicom/instance.h"
#include "engine/dicom/item.h"
#include "engine/dicom/source_slices.h"

namespace tomoseg::dicom {

/// Where the pixels of one frame fall in a layout.
struct FramePlace {
  /// An index into the layout's `slice_planes`.
  int64_t slice = 0;
  /// The voxel of the first pixel within its plane, and the steps from there to the next column and
  /// row, all as distances in the array.
  int64_t first = 0, column_step = 0, row_step = 0;
};

/// The volume that the frames of a SEG are part of. A SEG omits its empty frames, so it does not
/// show this by itself.
struct SegLayout {
  Shape shape;
  Geometry geometry;
  /// How far along the third axis each slice lies, in voxels, ascending. Empty slices count.
  std::vector<double> slice_planes;

  /// That of the series which the SEG was made from.
  static SegLayout Of(const SourceSlices& source);
  /// The one that Record left in a SEG, if it is still there.
  static std::optional<SegLayout> Recorded(const Attributes& dataset);
  /// The least that holds `frames`, if they are parallel and a whole number of steps apart. The
  /// step is `spacing_mm`, if that is stated and fits, or else is guessed, with a note.
  static std::optional<SegLayout> Around(std::span<const Frame> frames, const PixelFormat& format,
                                         double spacing_mm, std::vector<std::string>& notes);

  /// Adds it as a private attribute.
  void Record(Item dataset) const;
  /// Nothing unless the frame lies on a slice, within the volume, with pixels as large as voxels.
  std::optional<FramePlace> Place(const Frame& frame, const PixelFormat& format) const;
  /// The slice that is nearest to a place along the third axis.
  int64_t SliceNear(double plane) const;
};

}  // namespace tomoseg::dicom
