#pragma once

// Which files of a folder are its slices, and in which order, going by their names.

#include <span>
#include <string>
#include <vector>

#include "engine/core/volume_source.h"

namespace tomoseg::stacks {

/// Whether a system or a file manager put it there: ".DS_Store", "__MACOSX/._slice1.tif".
bool IsHidden(const std::string& name);

/// The name in lower case, with '0' for each number. The slices of a series share it.
std::string PatternOf(const std::string& name);

/// The slices among `pictures`, by their numbers, or in the order given if they have no names.
/// Previews and lone pictures are left out. Throws a Refusal for a gap or a second series.
std::vector<InputFile> ChooseSlices(std::span<const InputFile> pictures,
                                    std::vector<std::string>& notes);

}  // namespace tomoseg::stacks
