#pragma once

#include <filesystem>

#include "engine/core/picture.h"
#include "engine/dicom/own_objects.h"

namespace tomoseg {

/// Writes `picture` to `target` as a secondary capture in the study of the instance `source`.
DicomObject WriteCapture(const Picture& picture, const std::filesystem::path& source,
                         const Heading& heading, const std::filesystem::path& target);

}  // namespace tomoseg
