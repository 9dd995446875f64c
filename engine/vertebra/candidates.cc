#include "engine/vertebra/candidates.h"

#include <algorithm>
#include <functional>
#include <map>

namespace tomoseg::vertebra {
namespace {

constexpr double kBinMm = 2;
/// Votes are smoothed by a bell that reaches this many bins to each side.
constexpr int kBellBins = 3;
constexpr double kBellSigmaBins = 1.25;
/// The least smoothed volume of votes that makes a peak.
constexpr double kFaintestPeakMm3 = 120;
constexpr double kReachMm = 22;
/// Votes agree within this share of a candidate's size, or this distance if it is more.
constexpr double kAgreementSizes = 0.22, kAgreementMm = 5;
/// Two peaks are one vertebra when they are nearer than this share of their joint size. Neighbours
/// lie at about 0.65, and at 0.5 when one has collapsed.
constexpr double kSameVertebraSizes = 0.38;

/// Strongest first.
std::vector<Candidate> FindPeaks(std::span<const Ballot> ballots, double ballot_mm3) {
  std::map<Point, double> bins;
  for (const Ballot& ballot : ballots) bins[Nearest(ballot.vote_mm * (1 / kBinMm))] += ballot_mm3;
  for (int axis = 0; axis < 3; ++axis) {
    std::map<Point, double> smoothed;
    for (int step = -kBellBins; step <= kBellBins; ++step) {
      const double weight = std::exp(-0.5 * std::pow(step / kBellSigmaBins, 2));
      for (const auto& [at, volume_mm3] : bins) {
        Point moved = at;
        moved[axis] += step;
        smoothed[moved] += weight * volume_mm3;
      }
    }
    bins = std::move(smoothed);
  }

  std::vector<Candidate> peaks;
  for (const auto& [at, volume_mm3] : bins) {
    if (volume_mm3 < kFaintestPeakMm3) continue;
    double highest_mm3 = 0;
    ForEachPoint({{at[0] - 1, at[1] - 1, at[2] - 1}, {at[0] + 2, at[1] + 2, at[2] + 2}},
                 [&](const Point& near) {
                   const auto bin = bins.find(near);
                   if (bin != bins.end()) highest_mm3 = std::max(highest_mm3, bin->second);
                 });
    if (volume_mm3 == highest_mm3) peaks.push_back({ToVec3(at) * kBinMm, volume_mm3});
  }
  std::ranges::sort(peaks, std::greater(), &Candidate::volume_mm3);
  return peaks;
}

/// Measures each candidate from its ballots, and moves it to the mean of the votes that agree.
void Tally(std::span<const Ballot> ballots, double ballot_mm3, std::vector<Candidate>& candidates) {
  std::vector<std::vector<Ballot>> cast(candidates.size());
  for (const Ballot& ballot : ballots) {
    if (const auto i = CandidateFor(candidates, ballot.vote_mm)) cast[*i].push_back(ballot);
  }
  for (size_t i = 0; i < candidates.size(); ++i) {
    Candidate& candidate = candidates[i];
    candidate = {candidate.centre_mm, cast[i].size() * ballot_mm3};
    const double radius_mm = std::max(kAgreementSizes * candidate.SizeMm(), kAgreementMm);
    Vec3 sum_mm;
    double agreeing = 0;
    for (const Ballot& ballot : cast[i]) {
      candidate.bounds_mm.Include(ballot.point_mm);
      if (Norm(ballot.vote_mm - candidate.centre_mm) > radius_mm) continue;
      sum_mm = sum_mm + ballot.vote_mm;
      ++agreeing;
    }
    if (agreeing == 0) continue;
    candidate.centre_mm = sum_mm * (1 / agreeing);
    candidate.agreement = agreeing / cast[i].size();
  }
  std::erase_if(candidates, [](const Candidate& candidate) { return candidate.agreement == 0; });
}

/// Joins the two candidates that are most clearly one vertebra. Returns false if no two are.
bool JoinClosestPair(std::vector<Candidate>& candidates) {
  double closest = kSameVertebraSizes;
  Candidate *larger = nullptr, *smaller = nullptr;
  for (Candidate& a : candidates) {
    for (Candidate& b : candidates) {
      if (&a == &b || a.volume_mm3 < b.volume_mm3) continue;
      // Vertebrae are stacked, so a shift across the spine is weaker evidence of a second one.
      const Vec3 way = a.centre_mm - b.centre_mm;
      const double distance_mm = Norm({way.x / 2, way.y * 0.8, way.z});
      const double sizes = distance_mm / std::cbrt(a.volume_mm3 + b.volume_mm3);
      if (sizes < closest) std::tie(closest, larger, smaller) = std::tuple(sizes, &a, &b);
    }
  }
  if (larger == nullptr) return false;
  larger->volume_mm3 += smaller->volume_mm3;
  larger->centre_mm = larger->centre_mm + (smaller->centre_mm - larger->centre_mm) *
                                              (smaller->volume_mm3 / larger->volume_mm3);
  candidates.erase(candidates.begin() + (smaller - candidates.data()));
  return true;
}

}  // namespace

std::vector<Candidate> FindCandidates(std::span<const Ballot> ballots, double ballot_mm3) {
  std::vector<Candidate> candidates = FindPeaks(ballots, ballot_mm3);
  Tally(ballots, ballot_mm3, candidates);
  while (JoinClosestPair(candidates)) {
  }
  Tally(ballots, ballot_mm3, candidates);
  std::ranges::sort(candidates, std::greater(),
                    [](const Candidate& candidate) { return candidate.centre_mm.z; });
  return candidates;
}

std::optional<size_t> CandidateFor(std::span<const Candidate> candidates, Vec3 vote_mm) {
  std::optional<size_t> nearest;
  double nearest_mm2 = kReachMm * kReachMm;
  for (size_t i = 0; i < candidates.size(); ++i) {
    const Vec3 way = vote_mm - candidates[i].centre_mm;
    if (Dot(way, way) >= nearest_mm2) continue;
    nearest_mm2 = Dot(way, way);
    nearest = i;
  }
  return nearest;
}

}  // namespace tomoseg::vertebra
