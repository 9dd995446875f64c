#pragma once

#include <filesystem>

namespace tomoseg::dicom {

enum class Signature { kDicom, kZip, kOther };

/// What a file's first bytes say that it is. DICOM is recognised with or without its preamble.
Signature SignatureOf(const std::filesystem::path& path);

}  // namespace tomoseg::dicom
