#pragma once

// Reading a whole segmentation, in which 0 is background. Unlike marks, which cost over 10 bytes
// each, these take 2 bytes a voxel however many are labelled. No file here has a time axis.

#include <string>
#include <vector>

#include "engine/core/volume_source.h"

namespace tomoseg {

/// On the file's own grid. Throws a Refusal if a value is no label.
Volume<Label> ReadLabels(VolumeSource& file);

/// On the grid of `image`, where each voxel takes the label at its centre. The file is placed as
/// seeds are, and refused if a label would fall outside. Adds what was assumed to `notes`.
Volume<Label> PlaceLabels(VolumeSource& file, const VolumeInfo& image,
                          std::vector<std::string>& notes);

/// The same, but a file that is the size of one slice along `axis`, and has no place of its own in
/// the image, is put at `index`.
Volume<Label> PlaceLabelsOrSlice(VolumeSource& file, const VolumeInfo& image, int axis,
                                 int64_t index, std::vector<std::string>& notes);

/// Copies `part` into `whole`, from the voxel `corner` on.
void InsertLabels(const Volume<Label>& part, const Point& corner, Volume<Label>& whole);

}  // namespace tomoseg
