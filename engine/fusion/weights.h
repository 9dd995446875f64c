#pragma once

// Weighing the cues. A label's score is the weighted sum of its cues, and the scores of a voxel's
// candidates are their log-odds.

#include <array>
#include <span>
#include <string_view>

#include "engine/core/volume.h"

namespace tomoseg::fusion {

enum Cue {
  /// How deep the voxel lies within the label's outlines, where the flow takes it,
  kCarried,
  /// the same, but only as far as it looks like those places,
  kMatched,
  /// and where no flow takes it.
  kStraight,
  /// The label's share of the hits.
  kWalks,
  /// How far its learned log-odds fall short of the best.
  kAppearance,
  /// 1 for the background.
  kBackground,
  /// For the background, how far the voxel lies beyond the outermost slices.
  kBeyond,
  kCueCount,
};

inline constexpr std::array<std::string_view, kCueCount> kCueNames = {
    "carried_shape", "matched_shape", "straight_shape", "walks",
    "appearance",    "background",    "beyond"};

using CueWeights = std::array<float, kCueCount>;

/// The labels that a voxel may have, with their cues.
struct Candidates {
  static constexpr int kMost = 5;

  int count = 0;
  std::array<Label, kMost> label;
  std::array<std::array<float, kCueCount>, kMost> cues;

  TOMOSEG_HOST_DEVICE void Add(Label new_label) {
    for (int i = 0; i < count; ++i) {
      if (label[i] == new_label) return;
    }
    if (count < kMost) label[count++] = new_label;
  }

  TOMOSEG_HOST_DEVICE float Score(int i, const CueWeights& weights) const {
    float score = 0;
    TOMOSEG_UNROLL
    for (int cue = 0; cue < kCueCount; ++cue) score += weights[cue] * cues[i][cue];
    return score;
  }
};

/// A pixel of a hidden slice.
struct Trial {
  Candidates candidates;
  Label truth;
  /// How much an error here costs the mean Dice, in any unit.
  float cost;
};

/// From a regression over CT, MR, micro-CT and microscopy, with several slices labelled in each.
inline constexpr CueWeights kUsualWeights = {0.45F, 0.2F, 0.25F, 1.55F, 0.42F, -0.35F, 1.7F};
/// For one slice on each axis. An object goes on from there, and has to end somewhere.
inline constexpr CueWeights kLoneSliceWeights = {1.2F, 0.3F, 0.4F, 2, 0.4F, -1.5F, 3};

/// The weights under which the trials' truths are likeliest, drawn a little towards the usual ones.
/// kBeyond keeps its usual weight: a seeded slice says nothing of where an object ends.
CueWeights FitWeights(std::span<const Trial> trials);

}  // namespace tomoseg::fusion
