#pragma once

#include <filesystem>

#include "engine/core/picture.h"

namespace tomoseg {

void WritePng(const std::filesystem::path& path, const Picture& picture);

}  // namespace tomoseg
