#pragma once

// The default seeded method from end to end: plan, fuse, draw the seeds in, and assess.

#include <map>
#include <optional>
#include <span>
#include <vector>

#include "engine/fusion/fusion.h"
#include "engine/methods/engine.h"

namespace tomoseg {

struct AutoResult {
  Volume<Label> labels;
  /// From 0 at a seed to 1 at a toss-up.
  std::optional<Volume<float>> uncertainty;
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

/// The most that any attempt holds, beside the image, the seeds and the whole result. If
/// `seeding` is null, the least that this is for any seeds.
fusion::Memory AutoMemory(const VolumeInfo& image, const Seeding* seeding, bool uncertainty);

/// `image` is 2D or 3D.
AutoResult SegmentAuto(Engine& engine, const VolumeView& image, const Seeding& seeding,
                       const fusion::Options& options, const Progress& progress);

/// A result on the same image, with its seeds.
struct EarlierAuto {
  const Seeding& seeding;
  std::span<const Label> labels;
  /// Empty if it had none.
  std::span<const float> uncertainty;
  std::span<const fusion::Doubt> doubts;
};

/// Computes the slab around the changed seeds again, and keeps the rest as it was.
AutoResult CorrectAuto(Engine& engine, const VolumeView& image, const Seeding& seeding,
                       const fusion::Options& options, const EarlierAuto& earlier,
                       const Progress& progress);

}  // namespace tomoseg
