#pragma once

// What the default method's own doubts say about its result.

#include <map>
#include <span>
#include <vector>

#include "engine/fusion/fusion.h"

namespace tomoseg::fusion {

/// For each label but the background, the Dice to expect outside the seeded slices.
std::map<Label, double> EstimateDice(std::span<const Doubt> doubts);

/// Up to three slices, each in a gap of its own, whose labelling should raise the mean Dice most;
/// the best first. They lie along the axes that the user labels along.
std::vector<Slice> SuggestSlices(std::span<const Doubt> doubts, const Shape& image,
                                 const Plan& plan);

}  // namespace tomoseg::fusion
