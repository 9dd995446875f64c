#pragma once

#include <span>
#include <vector>

#include "engine/vertebra/candidates.h"

namespace tomoseg::vertebra {

/// Whether a candidate is so large and so clear that it needs no neighbour to be believed.
bool IsConvincing(const Candidate& candidate);

/// The candidates that best form one spine: a smooth line from head to foot, spaced as their sizes
/// demand. It may jump a missed vertebra or two. Empty if no line holds a convincing candidate.
/// Both `candidates` and the result run from head to foot.
std::vector<Candidate> ChooseChain(std::span<const Candidate> candidates);

}  // namespace tomoseg::vertebra
