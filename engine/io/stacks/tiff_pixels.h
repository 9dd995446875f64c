#pragma once

#include "engine/io/stacks/page.h"

namespace tomoseg::stacks {

/// The `read` of a TIFF's page.
void ReadTiffPixels(const Page& page, int sample, std::span<std::byte> plane);

[[noreturn]] void RefuseDamagedTiff();

}  // namespace tomoseg::stacks
