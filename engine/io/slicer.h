#pragma once

// 3D Slicer's segmentations: NRRD with fields for each segment, perhaps in several layers, and
// perhaps cropped to the segments' extent.

#include "engine/io/nrrd.h"

namespace tomoseg {

bool IsSlicerSegmentation(const NrrdHeader& header);

std::unique_ptr<VolumeSource> OpenSlicerSegmentation(NrrdHeader header,
                                                     std::span<const InputFile> files,
                                                     const ReadOptions& options);

struct SlicerSegment {
  int64_t layer = 0;
  /// Of its voxels in that layer. Nothing if the layer is all its own, as before Slicer 4.11.
  std::optional<Label> value;
  LabelStyle style;
};

/// Lays the segments that `names` picks, or all of them, into one volume of labels. Reading refuses
/// them if they overlap. The layers are the channels of `header`.
std::unique_ptr<VolumeSource> MergeLayers(const Header& header, std::unique_ptr<ByteSource> voxels,
                                          const std::vector<SlicerSegment>& segments,
                                          const std::vector<std::string>& names);

}  // namespace tomoseg
