#include "engine/vertebra/chain.h"

#include <algorithm>
#include <numbers>
#include <optional>

namespace tomoseg::vertebra {
namespace {

constexpr double kConvincingMm3 = 4000, kConvincingAgreement = 0.7;
/// A sliver at the scan's edge may be this small.
constexpr double kSmallestMm3 = 400;
/// Between two others, not even a collapsed vertebra has less than this share of their volume.
constexpr double kSmallestInnerShare = 0.2;
constexpr double kLeastAgreement = 0.4;

/// The length of a link, in sizes of its larger end: between neighbours, and across a gap.
constexpr double kLongestLinkSizes = 1.25, kLongestJumpSizes = 3.2;
constexpr double kSteepestLeanDegrees = 70, kSharpestTurnDegrees = 50;

// A chain's score is in millimetres of candidate size, so that a real vertebra earns 20 to 40.
constexpr double kJumpCost = 15;
constexpr double kCostPerDegree = 0.1;

double DegreesBetween(Vec3 a, Vec3 b) {
  return std::atan2(Norm(Cross(a, b)), Dot(a, b)) * 180 / std::numbers::pi;
}

double Worth(const Candidate& candidate) { return candidate.SizeMm() * candidate.agreement; }

std::optional<double> LinkCost(const Candidate& upper, const Candidate& lower) {
  const Vec3 link = lower.centre_mm - upper.centre_mm;
  const double sizes = Norm(link) / std::max(upper.SizeMm(), lower.SizeMm());
  if (sizes > kLongestJumpSizes || DegreesBetween(link, {0, 0, -1}) > kSteepestLeanDegrees) {
    return std::nullopt;
  }
  if (sizes <= kLongestLinkSizes) return 0;
  return kJumpCost;
}

/// The best chain that ends with a given link.
struct Path {
  std::vector<const Candidate*> members;
  double score = 0;
};

std::optional<Path> Extend(Path path, const Candidate& next) {
  const Candidate& last = *path.members.back();
  const std::optional<double> link_cost = LinkCost(last, next);
  if (!link_cost) return std::nullopt;
  if (path.members.size() > 1) {
    const Candidate& before = *path.members.end()[-2];
    if (last.volume_mm3 < kSmallestInnerShare * std::min(before.volume_mm3, next.volume_mm3)) {
      return std::nullopt;
    }
    const double turn_degrees =
        DegreesBetween(last.centre_mm - before.centre_mm, next.centre_mm - last.centre_mm);
    if (turn_degrees > kSharpestTurnDegrees) return std::nullopt;
    path.score -= kCostPerDegree * turn_degrees;
  }
  path.score += Worth(next) - *link_cost;
  path.members.push_back(&next);
  return path;
}

}  // namespace

bool IsConvincing(const Candidate& candidate) {
  return candidate.volume_mm3 >= kConvincingMm3 && candidate.agreement >= kConvincingAgreement;
}

std::vector<Candidate> ChooseChain(std::span<const Candidate> candidates) {
  // The turn at a candidate depends on the link before it, so each keeps a path for every link.
  std::vector<std::vector<Path>> ending_at;
  Path best;
  for (const Candidate& candidate : candidates) {
    if (candidate.volume_mm3 < kSmallestMm3 || candidate.agreement < kLeastAgreement) continue;
    std::vector<Path> paths = {{{&candidate}, Worth(candidate)}};
    for (const std::vector<Path>& earlier : ending_at) {
      std::optional<Path> best_by_link;
      for (const Path& path : earlier) {
        std::optional<Path> longer = Extend(path, candidate);
        if (longer && (!best_by_link || longer->score > best_by_link->score)) best_by_link = longer;
      }
      if (best_by_link) paths.push_back(*best_by_link);
    }
    for (const Path& path : paths) {
      const auto convincing = [](const Candidate* member) { return IsConvincing(*member); };
      if (path.score > best.score && std::ranges::any_of(path.members, convincing)) best = path;
    }
    ending_at.push_back(std::move(paths));
  }
  std::vector<Candidate> chain;
  chain.reserve(best.members.size());
  for (const Candidate* member : best.members) chain.push_back(*member);
  return chain;
}

}  // namespace tomoseg::vertebra
