#include "engine/seeds/selection.h"

#include <fmt/format.h>

#include <algorithm>
#include <bitset>

#include "base/error.h"

namespace tomoseg {
namespace {

using LabelSet = std::bitset<kLabelCount>;

LabelSet Named(std::span<const Label> labels, std::string_view option, const LabelSet& present) {
  LabelSet named;
  for (const Label label : labels) {
    if (label == 0) throw Refusal(fmt::format("{} cannot name 0, the background", option));
    if (!present[label]) {
      throw Refusal(fmt::format("{} names label {}, which is not drawn anywhere", option, label));
    }
    named[label] = true;
  }
  return named;
}

LabelSet Kept(LabelSet present, const LabelSelection& selection) {
  present[0] = false;
  LabelSet kept = selection.only.empty() ? present : Named(selection.only, "--only", present);
  kept &= ~Named(selection.ignore, "--ignore", present);
  if (kept.none()) throw Refusal("--ignore leaves no label to segment");
  return kept;
}

}  // namespace

Seeding SelectLabels(Seeding seeding, const LabelSelection& selection) {
  if (selection.only.empty() && selection.ignore.empty()) return seeding;
  LabelSet present;
  for (const Seed seed : seeding.seeds) present[seed.label] = true;
  const LabelSet kept = Kept(present, selection);
  for (Seed& seed : seeding.seeds) {
    if (!kept[seed.label]) seed.label = 0;
  }
  std::ranges::stable_partition(seeding.seeds, [](Seed seed) { return seed.label == 0; });
  return seeding;
}

void SelectLabels(Volume<Label>& labels, const LabelSelection& selection) {
  if (selection.only.empty() && selection.ignore.empty()) return;
  LabelSet present;
  for (const Label label : labels.voxels) {
    if (!present[label]) present[label] = true;
  }
  Kept(present, selection);
  DropUnselected(labels, selection);
}

void DropUnselected(Volume<Label>& labels, const LabelSelection& selection) {
  if (selection.only.empty() && selection.ignore.empty()) return;
  LabelSet kept;
  if (selection.only.empty()) kept.set();
  for (const Label label : selection.only) kept[label] = true;
  for (const Label label : selection.ignore) kept[label] = false;
  for (Label& label : labels.voxels) {
    if (label != 0 && !kept[label]) label = 0;
  }
}

}  // namespace tomoseg
