#pragma once

#include <filesystem>
#include <string_view>

namespace tomoseg::dicom {

enum class Signature { kDicom, kZip, kOther };

/// What a file's first bytes say that it is. DICOM is recognised with or without its preamble.
Signature SignatureOf(const std::filesystem::path& path);
/// The same, given at least its first 256 bytes or all of it.
Signature SignatureOfStart(std::string_view head);

}  // namespace tomoseg::dicom
