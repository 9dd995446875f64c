#pragma once

// Several chains in one array, cut into segments that are worked on in parallel.

#include <algorithm>
#include <cstdint>
#include <span>

#include "engine/vertebra/carving/batch.h"

namespace tomoseg::carving {

/// Short enough that the recursions need no rescaling: a step shrinks the weight of the likelier
/// class by no more than kLeastTransition, and its 64th power is well within a double's range.
inline constexpr int kSegmentSteps = 64;

/// The steps of one chain, in an array that holds several.
struct ChainExtent {
  int64_t first = 0, steps = 0;

  TOMOSEG_HOST_DEVICE int64_t Segments() const {
    return (steps + kSegmentSteps - 1) / kSegmentSteps;
  }
};

/// A segment of a chain: the unit of work in launches over chains.
struct SegmentSite {
  int chain;
  /// The segment's place in its chain.
  int index;
  /// Its first step in the array, and its length.
  int64_t first;
  int steps;
};

inline int64_t MostSegments(std::span<const ChainExtent> chains) {
  return std::ranges::max(chains, {}, &ChainExtent::steps).Segments();
}

/// Calls `body(SegmentSite)` for each segment of at least one chain.
template <Executor E, typename Body>
void ForEachSegment(E& executor, std::span<const ChainExtent> chains, const Body& body) {
  const auto device_chains = executor.Borrow(chains);
  const ChainExtent* extents = device_chains.data();
  ForEachInGroups(executor, static_cast<int>(chains.size()), MostSegments(chains),
                  [=] TOMOSEG_HOST_DEVICE(int chain, int index) {
                    const int64_t start = int64_t{index} * kSegmentSteps;
                    const int64_t left = extents[chain].steps - start;
                    if (left <= 0) return;
                    const int steps = left < kSegmentSteps ? static_cast<int>(left) : kSegmentSteps;
                    body(SegmentSite{chain, index, extents[chain].first + start, steps});
                  });
}

}  // namespace tomoseg::carving
