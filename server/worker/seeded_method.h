#pragma once

// The choice of method for one seeded volume. Everything around it is the same for all methods: the
// region of interest, refining, clean-up, tracking, and keeping the seeds and labels in the cache.

#include <map>
#include <optional>
#include <vector>

#include "engine/core/team.h"
#include "engine/fusion/painter.h"
#include "engine/methods/engine.h"
#include "engine/seeds/seeding.h"
#include "server/worker/task.h"

namespace tomoseg {

/// What is left of the run that is being corrected, which had the same image and method.
struct EarlierRun {
  const Seeding& seeding;
  /// As its method gave them.
  std::span<const Label> labels;
  /// Empty if it made none.
  std::span<const float> uncertainty;
  /// What its method left in `SeededProblem::cache`. Link to these files, and never write to them.
  Scratch cache;
};

struct SeededProblem {
  const v1::SeededSpec& spec;
  /// Cropped to the region of interest. It is 4D only for walks through time.
  VolumeView image;
  /// At least one voxel is no seed.
  const Seeding& seeding;
  /// Where the method may leave files for a correction, and how many bytes of them.
  Scratch cache;
  int64_t cache_bytes = 0;
  /// Gets the labels, and the uncertainty if the spec asks for it.
  fusion::Canvas& canvas;
  Team& team;
  std::optional<EarlierRun> earlier;
  /// For the method "walks", as in WalkOptions. Other methods get a sum of the channels as `image`.
  std::vector<const void*> more_channels;
};

struct SeededSolution {
  /// The method's name and what it chose.
  v1::Parameters parameters;
  std::map<Label, double> estimated_dice;
  /// The best first.
  std::vector<Slice> suggested_slices;
  std::vector<std::string> notes;
  /// Of the work of a run with nothing earlier.
  double recomputed_share = 1;
};

/// With the seeds, and what it holds of the image and the result. The least that any seeds need, if
/// `seeding` is null.
MemoryNeed MethodNeed(const v1::SeededSpec& spec, const VolumeInfo& image, const Seeding* seeding);

SeededSolution RunMethod(Engine& engine, const SeededProblem& problem, const Progress& progress);

}  // namespace tomoseg
