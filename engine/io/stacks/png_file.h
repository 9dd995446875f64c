#pragma once

#include <string_view>

#include "engine/io/stacks/page.h"

namespace tomoseg::stacks {

inline bool IsPng(std::string_view start) { return start.starts_with("\x89PNG\r\n\x1a\n"); }

/// Reads no pixels.
PagedFile ReadPngFile(const std::filesystem::path& path);

/// Writes 8- or 16-bit grey, even for labels: viewers turn a PNG with a palette into colours.
void WritePngFile(const std::filesystem::path& path, const PageFormat& format,
                  const Calibration& calibration, std::string remarks,
                  std::span<const std::byte> plane);

}  // namespace tomoseg::stacks
