#pragma once

// The seeds that the appearance learns from and that the cues are tested on.

#include <array>
#include <span>
#include <vector>

#include "engine/fusion/outlines.h"

namespace tomoseg::fusion {

struct Example {
  Int3 at;
  /// Its own label, and those that it has to be told from; places left over repeat its own.
  std::array<Label, Nearby::kCount> labels;
  /// The stack whose slice it lies in, and that slice's fold.
  int stack;
  int fold;
  /// What errors in the pixels that it stands for cost the mean Dice, in any unit.
  float cost;
};

/// A random choice in which small labels and the pixels near outlines count for more.
std::vector<Example> ExamplesFromSlices(const Plan& plan,
                                        std::span<const HostBuffer<Nearby>> outlines);

/// As many from each label.
std::vector<Example> ExamplesFromScribbles(const Plan& plan, const Shape& image,
                                           std::span<const Seed> seeds);

/// Enough of those in `fold` to weigh the cues by.
std::vector<Example> HiddenExamples(std::span<const Example> examples, int fold);

}  // namespace tomoseg::fusion
