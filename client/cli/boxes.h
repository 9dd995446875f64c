#pragma once

#include <filesystem>

#include "tomoseg/v1/spec.pb.h"

namespace tomoseg {

/// Adds the boxes of a JSON file: a list of the API's Box, bare or under "boxes". Throws a Refusal
/// that names the file.
void ReadBoxes(const std::filesystem::path& path, v1::VertebraeSpec& spec);

}  // namespace tomoseg
