#pragma once

// Labelled planes as bytes, on their way from one member of a crew to another.

#include <span>

#include "engine/core/crew.h"
#include "engine/fusion/fusion.h"

namespace tomoseg::fusion {

void Pack(const LabelledPlanes& planes, const ByteSink& sink);
LabelledPlanes Unpack(std::span<const std::byte> bytes);

}  // namespace tomoseg::fusion
