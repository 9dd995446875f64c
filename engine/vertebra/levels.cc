// Names levels by counting from anchors. A wrong level is worse than none, so a count stops at the
// first doubt, and anchors that contradict each other name nothing.

#include <fmt/format.h>
#include <strings.h>

#include <algorithm>
#include <cmath>
#include <span>

#include "base/error.h"
#include "engine/ops/region.h"
#include "engine/vertebra/atlas.h"
#include "engine/vertebra/doubts.h"
#include "engine/vertebra/spine.h"

namespace tomoseg {
namespace {

constexpr int kT1 = 8, kL1 = 20;
/// Nobody would take a vertebra of which less than this shows for the scan's first or last.
constexpr double kSliverShare = 0.4;

/// The direction of a count, as a step in the list of vertebrae.
enum Direction { kDownward = 1, kUpward = -1 };

/// One end of the chain, and the level that is claimed for it.
struct Anchor {
  Direction direction;
  int level;
  /// The vertebrae that may be meant: more than one if the scan cuts through the last one.
  std::vector<int> meant;
  /// How far a count from here may run.
  int last_level = kL6;
};

bool Has(const Vertebra& vertebra, Doubt doubt) {
  return std::ranges::count(vertebra.doubts, doubt) > 0;
}
bool MayCountTooFew(const Vertebra& v) { return Has(v, Doubt::kMerged) || Has(v, Doubt::kGap); }
bool MayCountTooMany(const Vertebra& v) { return Has(v, Doubt::kSplit) || Has(v, Doubt::kSmall); }

/// Whether the scan's end does more than graze a vertebra. Some people count such a one as the
/// scan's first or last, and some do not.
bool IsCutThrough(const Vertebra& vertebra) {
  constexpr double kGrazedShareOfSection = 0.2;
  return vertebra.cut_across_mm2 > kGrazedShareOfSection * std::pow(vertebra.volume_mm3, 2.0 / 3);
}

/// Whether the scan shows tissue where a whole further vertebra would lie, beyond vertebra `end`.
bool HasRoomBeyond(const VolumeView& ct, std::span<const Vertebra> vertebrae, int end,
                   Direction inward) {
  constexpr double kReachSizes = 1.25, kTissueHu = -500;
  const Vertebra& last = vertebrae[end];
  const Vec3 upward = last.box_mm.steps[2] * (1 / Norm(last.box_mm.steps[2]));
  const Vec3 beyond_mm =
      last.centroid_mm + upward * (int{inward} * kReachSizes * std::cbrt(last.volume_mm3));
  const Point at = Nearest(ct.geometry.to_patient.Inverse()(beyond_mm));
  return ct.shape.Contains(at) && ct.Value(ct.shape.Index(at)) > kTissueHu;
}

/// The anchor for a level that the user gave; nothing, with a note, if it has no vertebra to hold.
std::optional<Anchor> UserAnchor(const VolumeView& ct, int level, Direction inward, Spine& spine) {
  const auto count = static_cast<int>(spine.vertebrae.size());
  Anchor anchor = {inward, level};
  for (int i = inward == kDownward ? 0 : count - 1; i >= 0 && i < count; i += inward) {
    if (vertebra::ShareShown(spine.vertebrae, i) >= kSliverShare) anchor.meant.push_back(i);
    if (!vertebra::IsStump(spine.vertebrae, i) && !IsCutThrough(spine.vertebrae[i])) break;
  }
  // Skull or sacrum lies beyond the spine's own ends, and the atlas is known by having no body.
  const bool spine_ends_there =
      inward == kDownward ? level == kC1 && !spine.vertebrae.front().marrow_hu : level >= kL5;
  if (anchor.meant.empty() ||
      (!spine_ends_there && HasRoomBeyond(ct, spine.vertebrae, anchor.meant.front(), inward))) {
    spine.notes.push_back(
        fmt::format("The level {} was not used: the scan goes on past the {} vertebra found.",
                    LevelName(level), inward == kDownward ? "highest" : "lowest"));
    return std::nullopt;
  }
  return anchor;
}

/// Narrows both anchors to the vertebrae that lie as far apart as their levels. Returns false if
/// there are none.
bool Reconcile(Anchor& top, Anchor& bottom) {
  const int steps = bottom.level - top.level;
  std::erase_if(top.meant, [&](int i) { return std::ranges::count(bottom.meant, i + steps) == 0; });
  bottom.meant = top.meant;
  for (int& i : bottom.meant) i += steps;
  return !top.meant.empty();
}

/// Writes the levels that follow from an anchor that means one vertebra. Returns false if the count
/// runs off the spine, which shows that the anchor or the chain is wrong.
bool Count(const Anchor& anchor, std::span<const Vertebra> vertebrae, bool past_doubts,
           std::span<int> levels) {
  const int start = anchor.meant.front();
  const auto count = static_cast<int>(vertebrae.size());
  for (int i = anchor.direction == kDownward ? 0 : count - 1; i >= 0 && i < count;
       i += anchor.direction) {
    if (!past_doubts && (MayCountTooFew(vertebrae[i]) || MayCountTooMany(vertebrae[i]))) break;
    const int level = anchor.level + i - start;
    if (level >= kC1 && level <= anchor.last_level) {
      levels[i] = level;
    } else if (anchor.last_level == kL6 && vertebra::ShareShown(vertebrae, i) >= kSliverShare) {
      return false;
    }
  }
  return true;
}

/// The level of each vertebra, or 0. Adds the reasons to the notes.
std::vector<int> FindLevels(const VolumeView& ct, const SpineOptions& options, Spine& spine) {
  const std::vector<Vertebra>& vertebrae = spine.vertebrae;
  std::vector<int> levels(vertebrae.size());
  const auto give_up = [&](std::string_view reason) {
    spine.notes.push_back(fmt::format("No level was named: {}.", reason));
    return std::vector<int>(vertebrae.size());
  };

  std::optional<Anchor> top, bottom;
  if (vertebrae.size() > 1 &&
      vertebra::IsAtlasAroundDens(spine.labels, vertebrae[0], vertebrae[1])) {
    if (options.top_level.value_or(kC1) != kC1) {
      return give_up("the highest vertebra is the atlas, which contradicts the top level given");
    }
    // Everybody has seven cervical vertebrae, but the number of the others varies.
    top = {kDownward, kC1, {0}, options.top_level ? kL6 : kC7};
    spine.notes.emplace_back("The atlas and the dens were recognised, and anchor the levels.");
  } else if (options.top_level) {
    top = UserAnchor(ct, *options.top_level, kDownward, spine);
  }
  if (options.bottom_level) bottom = UserAnchor(ct, *options.bottom_level, kUpward, spine);

  bool count_is_confirmed = false;
  if (top && bottom) {
    if (!Reconcile(*top, *bottom)) {
      return give_up(fmt::format("the number of vertebrae found does not fit {} to {}",
                                 LevelName(top->level), LevelName(bottom->level)));
    }
    // With the right total, an extra vertebra needs a missed one to make up for it. So a small or
    // crowded vertebra alone, as after a fracture, is no reason to stop.
    if (std::ranges::any_of(vertebrae, MayCountTooFew)) {
      return give_up("the chain has a gap or a merged vertebra, so its fitting count is no proof");
    }
    count_is_confirmed = true;
  }
  for (const std::optional<Anchor>& anchor : {top, bottom}) {
    if (!anchor) continue;
    const std::string name = LevelName(anchor->level);
    if (anchor->meant.size() > 1) {
      return give_up(
          fmt::format("the scan cuts through the vertebra at its end, so {} may be that one or the "
                      "next; giving both the top and the bottom level can settle it",
                      name));
    }
    if (!Count(*anchor, vertebrae, count_is_confirmed, levels)) {
      return give_up(fmt::format("counting from {} runs past C1 or L6", name));
    }
  }
  return levels;
}

}  // namespace

std::string LevelName(int level) {
  if (level < kC1 || level > kL6) return fmt::format("vertebra {}", level);
  if (level < kT1) return fmt::format("C{}", level);
  return level < kL1 ? fmt::format("T{}", level - kT1 + 1) : fmt::format("L{}", level - kL1 + 1);
}

std::optional<int> ParseLevel(std::string_view name) {
  for (int level = kC1; level <= kL6; ++level) {
    if (strcasecmp(LevelName(level).c_str(), std::string(name).c_str()) == 0) return level;
  }
  return std::nullopt;
}

void CheckOptions(const SpineOptions& options) {
  const int top = options.top_level.value_or(kC1), bottom = options.bottom_level.value_or(kL6);
  if (std::min(top, bottom) < kC1 || std::max(top, bottom) > kL6) {
    throw Refusal("a level must be one of C1-C7, T1-T12 and L1-L6");
  }
  if (top > bottom) {
    throw Refusal(fmt::format("the top level, {}, lies below the bottom level, {}", LevelName(top),
                              LevelName(bottom)));
  }
}

void NameVertebrae(const VolumeView& ct, const SpineOptions& options, Spine& spine) {
  if (spine.vertebrae.empty()) {
    spine.notes.emplace_back("No vertebra was found in the scan.");
    return;
  }
  const std::vector<int> levels = FindLevels(ct, options, spine);
  std::vector<Label> renamed(kLabelCount);
  Label next_unnamed = kFirstUnnamed;
  for (size_t i = 0; i < levels.size(); ++i) {
    Vertebra& vertebra = spine.vertebrae[i];
    const Label label = levels[i] != 0 ? levels[i] : next_unnamed++;
    renamed[std::exchange(vertebra.label, label)] = label;
    vertebra.name = LevelName(label);
  }
  CpuExecutor().ForEach(spine.labels.shape.Count(),
                        [voxels = spine.labels.voxels.data(), to = renamed.data()](int64_t i) {
                          if (voxels[i] != 0) voxels[i] = to[voxels[i]];
                        });
  if (next_unnamed != kFirstUnnamed) {
    spine.notes.push_back(fmt::format(
        "Vertebrae of unknown level are numbered from {}, head to foot. A level is named only by "
        "an unbroken count from a top or bottom level that is given, or in the neck from the dens.",
        kFirstUnnamed));
  }
}

}  // namespace tomoseg
