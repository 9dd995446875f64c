#pragma once

// The default seeded method from end to end: plan, learn, label slab by slab, and assess.

#include <map>
#include <optional>
#include <span>
#include <vector>

#include "engine/core/team.h"
#include "engine/fusion/fusion.h"
#include "engine/fusion/painter.h"
#include "engine/methods/engine.h"

namespace tomoseg {

struct AutoProblem {
  /// 2D or 3D.
  VolumeView image;
  const Seeding& seeding;
  fusion::Options options;
  /// Gets the labels, and the uncertainty: from 0 at a seed to 1 at a toss-up.
  fusion::Canvas& canvas;
  Team& team;
};

struct AutoResult {
  /// Empty unless there were slices to hide.
  std::map<Label, double> estimated_dice;
  std::vector<Slice> suggested_slices;
  /// What a correction needs to assess its result.
  std::vector<fusion::Doubt> doubts;
  /// Nothing if a correction had nothing to compute.
  std::optional<fusion::Choices> choices;
  /// Of the voxels that a new run would work on.
  double computed_share = 1;
};

/// The most that any attempt holds, beside the image and the seeds. If `seeding` is null, the least
/// that this is for any seeds.
fusion::Memory AutoMemory(const VolumeInfo& image, const Seeding* seeding, bool uncertainty);

AutoResult SegmentAuto(Engine& engine, const AutoProblem& problem, const Progress& progress);

/// A result on the same image, with its seeds.
struct EarlierAuto {
  const Seeding& seeding;
  fusion::Underlay result;
  std::span<const fusion::Doubt> doubts;
};

/// Computes the slab around the changed seeds again, and keeps the rest as it was.
AutoResult CorrectAuto(Engine& engine, const AutoProblem& problem, const EarlierAuto& earlier,
                       const Progress& progress);

}  // namespace tomoseg
