#include "engine/vertebra/doubts.h"

#include <algorithm>
#include <cmath>
#include <vector>

namespace tomoseg {
namespace vertebra {
namespace {

constexpr double kStumpShare = 0.75;
/// Volumes as multiples of the neighbours' mean. The axis, between the atlas and C3, reaches 1.5.
constexpr double kMergedVolumes = 1.65, kSmallVolumes = 0.6;
constexpr double kLargestVertebraMm3 = 140e3;
/// The distance between two centroids, as a multiple of the cube root of their mean volume.
/// Healthy spines have 0.7 to 0.95.
constexpr double kSplitSizes = 0.5, kGapSizes = 1.2;
/// The same distance, as a multiple of the mean of the next one on each side.
constexpr double kSplitLinks = 0.6, kGapLinks = 1.55;

void Add(Doubt doubt, Vertebra& vertebra) {
  if (std::ranges::count(vertebra.doubts, doubt) == 0) vertebra.doubts.push_back(doubt);
}

/// A stump may be a mere process, far behind the line of centroids, so only its height counts.
void CheckStump(Vertebra& stump, const Vertebra& inner) {
  const double rise_mm = std::abs(stump.centroid_mm.z - inner.centroid_mm.z);
  if (rise_mm > kGapSizes * std::cbrt(inner.volume_mm3)) Add(Doubt::kGap, stump);
}

/// Element `i` over the mean of those beside it, or 1 if it is alone.
double RelativeToNeighbours(std::span<const double> values, size_t i) {
  if (values.size() == 1) return 1;
  const double before = values[i == 0 ? 1 : i - 1];
  return 2 * values[i] / (before + (i + 1 < values.size() ? values[i + 1] : before));
}

}  // namespace

double ShareShown(std::span<const Vertebra> vertebrae, size_t i) {
  if (!vertebrae[i].cut_by_scan) return 1;
  // A scan's edge crosses at most two vertebrae at each end.
  double share = 1;
  const auto compare = [&](size_t inner) {
    share = std::min(share, vertebrae[i].volume_mm3 / vertebrae[inner].volume_mm3);
  };
  if (i < 2 && i + 1 < vertebrae.size()) compare(i + 1);
  if (i + 2 >= vertebrae.size() && i > 0) compare(i - 1);
  return share;
}

bool IsStump(std::span<const Vertebra> vertebrae, size_t i) {
  return ShareShown(vertebrae, i) < kStumpShare;
}

void AddDoubts(std::span<Vertebra> vertebrae) {
  std::span<Vertebra> whole = vertebrae;
  const auto is_stump = [&](const Vertebra& v) {
    return IsStump(vertebrae, &v - vertebrae.data());
  };
  for (; whole.size() > 1 && is_stump(whole.front()); whole = whole.subspan(1)) {
    CheckStump(whole.front(), whole[1]);
  }
  for (; whole.size() > 1 && is_stump(whole.back()); whole = whole.first(whole.size() - 1)) {
    CheckStump(whole.back(), whole[whole.size() - 2]);
  }

  std::vector<double> volumes_mm3, links_mm;
  for (size_t i = 0; i < whole.size(); ++i) {
    volumes_mm3.push_back(whole[i].volume_mm3);
    if (i > 0) links_mm.push_back(Norm(whole[i].centroid_mm - whole[i - 1].centroid_mm));
  }
  for (size_t i = 0; i < whole.size(); ++i) {
    const double volumes = RelativeToNeighbours(volumes_mm3, i);
    if (volumes > kMergedVolumes || volumes_mm3[i] > kLargestVertebraMm3) {
      Add(Doubt::kMerged, whole[i]);
    }
    if (volumes < kSmallVolumes) Add(Doubt::kSmall, whole[i]);
  }
  for (size_t i = 0; i < links_mm.size(); ++i) {
    const double sizes = links_mm[i] / std::cbrt((volumes_mm3[i] + volumes_mm3[i + 1]) / 2);
    const double links = RelativeToNeighbours(links_mm, i);
    for (Vertebra& end : whole.subspan(i, 2)) {
      if (sizes < kSplitSizes || links < kSplitLinks) Add(Doubt::kSplit, end);
      if (sizes > kGapSizes || links > kGapLinks) Add(Doubt::kGap, end);
    }
  }
}

}  // namespace vertebra

std::string_view Describe(Doubt doubt) {
  switch (doubt) {
    case Doubt::kMerged:
      return "may be two vertebrae merged";
    case Doubt::kSplit:
      return "may be part of a split vertebra";
    case Doubt::kSmall:
      return "much smaller than its neighbours";
    case Doubt::kGap:
      return "a vertebra may be missing next to it";
    case Doubt::kImplant:
      return "metal or cement in the body";
  }
  return {};
}

}  // namespace tomoseg
