#pragma once

// NRRD, for the Slicer segmentations that are built on it.

#include "engine/io/stored_volume.h"
#include "engine/io/text.h"

namespace tomoseg {

struct NrrdHeader : Header {
  /// The key-value pairs, in UTF-8.
  Fields fields;
};

/// Announces gzip data.
std::string NrrdHeaderOf(const VolumeInfo& info, const Fields& fields);

}  // namespace tomoseg
