#pragma once

#include <cmath>
#include <optional>
#include <span>
#include <vector>

#include "engine/ops/region.h"

namespace tomoseg::vertebra {

/// A point that the network takes for vertebra, and where it puts that vertebra's centroid.
struct Ballot {
  Vec3 point_mm;
  Vec3 vote_mm;
};

/// Something that may be a vertebra: a place that many ballots vote for.
struct Candidate {
  Vec3 centre_mm;
  double volume_mm3 = 0;
  /// The share of its votes that fall close to the centre. It is high for a real vertebra.
  double agreement = 0;
  /// Around the points that voted for it.
  Bounds bounds_mm;

  /// The distance between the centroids of neighbours is about 0.8 of this, at any level.
  double SizeMm() const { return std::cbrt(volume_mm3); }
};

/// The peaks of the votes, from head to foot. Each ballot stands for `ballot_mm3`.
std::vector<Candidate> FindCandidates(std::span<const Ballot> ballots, double ballot_mm3);

/// The index of the candidate that a vote counts for; nothing if all are far from it.
std::optional<size_t> CandidateFor(std::span<const Candidate> candidates, Vec3 vote_mm);

}  // namespace tomoseg::vertebra
