#pragma once

// The seeds and the settings of the walks on the lattice.

#include <array>
#include <vector>

#include "engine/fusion/plan.h"
#include "engine/walk/options.h"

namespace tomoseg::fusion {

struct LatticeSeeds {
  SeedKind kind;
  /// Each sorted by label. Scribbles all lie in the first.
  std::array<std::vector<Seed>, kFolds> by_fold;
};

/// A block takes a slice's label at its centre, and a scribble's anywhere in it.
LatticeSeeds SeedLattice(const Plan& plan, const Shape& image, const Seeding& seeding);

/// The lattice as an image of floats.
VolumeInfo LatticeInfo(const Plan& plan);

/// Chooses `walks` and `steps` where they are 0. They are far fewer than the walks need alone.
WalkOptions PlanWalks(const Plan& plan, const LatticeSeeds& seeds, int walks, int steps);

}  // namespace tomoseg::fusion
