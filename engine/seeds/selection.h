#pragma once

#include <vector>

#include "engine/seeds/seeding.h"

namespace tomoseg {

struct LabelSelection {
  /// If not empty, every other label is left out.
  std::vector<Label> only;
  std::vector<Label> ignore;
};

/// Turns the seeds of the labels that are left out into background. They are still seeds, in slices
/// and scribbles alike, so the other labels do not spread into those objects, and a slice that held
/// nothing else is now known to be empty.
///
/// Throws a Refusal if `selection` names 0 or a label that no seed has, or leaves no label.
Seeding SelectLabels(Seeding seeding, const LabelSelection& selection);

/// The same for given labels, as refining and tracking start from.
void SelectLabels(Volume<Label>& labels, const LabelSelection& selection);
/// The same with no refusal, for one of several time points: it need not hold every label.
void DropUnselected(Volume<Label>& labels, const LabelSelection& selection);

}  // namespace tomoseg
