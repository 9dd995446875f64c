#pragma once

#include <span>

#include "engine/vertebra/spine.h"

namespace tomoseg::vertebra {

// Each function takes measured vertebrae from head to foot.

/// How much of vertebra `i` the scan shows, judged by its neighbour further in. It is 1 for one
/// that the scan does not cut.
double ShareShown(std::span<const Vertebra> vertebrae, size_t i);

/// Whether the scan cuts off so much of vertebra `i` that its size and centroid say little.
bool IsStump(std::span<const Vertebra> vertebrae, size_t i);

/// Flags the vertebrae whose size or spacing does not fit their neighbours'.
void AddDoubts(std::span<Vertebra> vertebrae);

}  // namespace tomoseg::vertebra
