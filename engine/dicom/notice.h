#pragma once

#include <filesystem>
#include <span>
#include <string_view>

#include "engine/dicom/own_objects.h"

namespace tomoseg {

/// Writes to `target` a secondary capture which says that a series has no result, with `cause` in
/// its pixels, its series' description and its comments. It joins the patient and study of
/// `instance`, which is any file of that series and needs only a readable StudyInstanceUID; one
/// without is refused.
DicomObject WriteNotice(const std::filesystem::path& instance, std::string_view cause,
                        std::span<const DicomObject> replaces, const std::filesystem::path& target);

}  // namespace tomoseg
