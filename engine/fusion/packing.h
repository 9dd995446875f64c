#pragma once

// Labelled planes as bytes, on their way from one member of a team to another.

#include <span>

#include "engine/core/team.h"
#include "engine/fusion/fusion.h"

namespace tomoseg::fusion {

void Pack(const LabelledPlanes& planes, const ByteSink& sink);
LabelledPlanes Unpack(std::span<const std::byte> bytes);

}  // namespace tomoseg::fusion
