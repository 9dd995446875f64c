#pragma once

// The block of an Amira header that names and colours the labels.

#include <string>

#include "engine/core/legend.h"
#include "engine/io/amira_header.h"

namespace tomoseg::amira {

/// In Amira a voxel's value is the position of its material in the list, whatever its Id. Some
/// other programs mean the Id.
enum class Numbering { kByPosition, kById };

Legend LegendOf(const Parameter& materials, Numbering numbering);

/// The block for `legend`, with fillers so that each material's position and Id are its label.
std::string MaterialsOf(const Legend& legend);

}  // namespace tomoseg::amira
