#pragma once

#include <string_view>

#include "engine/io/stacks/page.h"

namespace tomoseg::stacks {

// ImageJ's private tags: the lengths of its blocks of metadata, and the blocks. The first block is
// kImageJMagic and then, for each kind of block, its code and how many there are.
inline constexpr uint16_t kImageJLengthsTag = 50838;
inline constexpr uint16_t kImageJBlocksTag = 50839;
inline constexpr uint32_t kImageJMagic = 0x494a494a;  // "IJIJ"
inline constexpr uint32_t kImageJInfo = 0x696e666f;   // "info"
inline constexpr uint32_t kImageJLuts = 0x6c757473;   // "luts"

bool IsTiff(std::string_view start);

/// Lists the pages and reads no pixels. Throws a Refusal if any page is cut off or unreadable.
PagedFile ReadTiffFile(const std::filesystem::path& path);

}  // namespace tomoseg::stacks
