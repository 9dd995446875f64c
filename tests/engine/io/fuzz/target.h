#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace tomoseg {

/// Reads `file` as a volume, and writes its legend again. Returns whether it was read; any outcome
/// but that or a Refusal is a fault.
bool ReadOrRefuse(std::string_view file);

/// Small, sound files in each format whose parser is ours, to mutate.
std::vector<std::string> SoundFiles();

}  // namespace tomoseg
