#pragma once

// The level set function, and the descent of Eq. 4 in one voxel.
//
// One function serves any number of labels. A voxel holds its label and |phi|, and where two labels
// meet, phi is positive in one and negative in the other. So labels can neither overlap nor leave a
// gap.
//
// Phi lies within [-1, 1], H(phi) is (1 + phi) / 2, and the area is written as
//
//   2 / pi * integral of (w |grad phi|² + (1 - phi²) / w) / 2,
//
// which tends to it as the border's width w shrinks (the double-obstacle form). Its descent moves
// the zero level by mean curvature, as the paper's does. But it keeps phi's profile with no
// reinitialisation, and its minimum in one voxel has a closed form, so there is no time step.

#include <array>
#include <cstdint>
#include <numbers>

#include "engine/shape/grey_models.h"
#include "engine/shape/shapes.h"

namespace tomoseg::shapes {

/// |phi| is stored as its slack, 1 - |phi|, in steps of 1 / kPhiSteps, so that zeros are a start.
inline constexpr int kPhiSteps = 255;

/// Distances from the given border, in steps of 1 / kTravelSteps of the finest voxel.
using Travel = uint8_t;
inline constexpr int kTravelSteps = 8;
inline constexpr int kMostTravel = 255;

/// How far a voxel's given label is doubted, from 0 to kAllDoubt.
using Doubt = uint8_t;
inline constexpr Doubt kAllDoubt = 254;
inline constexpr Doubt kPinned = 255;

inline constexpr Grey kNoGrey = 0;

/// An image and the labels to start from, on their device.
struct Start {
  Lattice lattice;
  RasterView<const Grey> grey;
  RasterView<const Label> labels;
  const Doubt* doubt;
  /// If the labels were carried here from another frame, the grey values that they had there,
  /// or kNoGrey.
  const Grey* accepted_grey = nullptr;
};

/// What a voxel's label has over one rival, apart from its neighbours. It is dear to work out.
struct Advantage {
  static constexpr float kSteps = 16;

  Label rival;
  int16_t steps;
};

/// The weights of Eq. 4 on a lattice.
struct Weights {
  /// Of the neighbours along each axis. 1 / spacing makes a face between voxels cost its area.
  Float3 neighbour = {};
  float advantage;
  /// Turns the weighted sum of both into phi.
  float gain;
  /// In steps of phi. Smaller changes are not made at all, which lets the band fall asleep.
  int least_change;
  float k;
  float inertia;

  Weights(const Lattice& lattice, const ShapeOptions& options)
      : k(static_cast<float>(options.k)), inertia(static_cast<float>(options.inertia)) {
    // In the finest voxels. A narrower border would catch on the lattice.
    constexpr float kWidth = 1;
    constexpr float kLeastAlpha = 1e-3F;
    float sum = 0;
    for (int axis = 0; axis < 3; ++axis) {
      if (lattice.size[axis] > 1) neighbour[axis] = 1 / lattice.spacing[axis];
      sum += 2 * neighbour[axis];
    }
    const float alpha = Max(static_cast<float>(options.alpha), kLeastAlpha);
    advantage = std::numbers::pi_v<float> / (4 * alpha * kWidth);
    gain = 1 / (sum - 1 / (kWidth * kWidth));
    // Leaving out small changes holds the border, but by less than a quarter of the inertia.
    least_change = static_cast<int>(Clamp(inertia / 4 * advantage * gain * kPhiSteps, 2.0F, 16.0F));
  }
};

enum class Change { kNone, kPhi, kLabel };

/// The level set and what moves it, on their device.
struct LevelSetView {
  Start start;
  ModelsView models;
  Weights weights;
  Label* labels;
  uint8_t* slack;
  Travel* travel;
  uint8_t* relabellings;
  Advantage* advantages;

  /// Gives one voxel the phi that minimises the functional, with its six neighbours held. It reads
  /// no others, so all voxels of one colour of a chequerboard can descend at once. `refitted` says
  /// that the models have changed since the voxel's last turn.
  TOMOSEG_HOST_DEVICE Change Descend(const Int3& at, bool refitted) const {
    const int64_t index = start.grey.Index(at[0], at[1], at[2]);
    const Label own = labels[index];
    const int old_slack = slack[index];
    const Neighbours around = Around(at, index);
    if (around.AllAre(own)) {
      if (old_slack == 0) return Change::kNone;
      slack[index] = 0;
      return Change::kPhi;
    }
    // Where three labels meet, a few voxels could go round in circles for ever.
    constexpr int kMostRelabellings = 4;
    if (start.doubt[index] == kPinned || relabellings[index] == kMostRelabellings) {
      return Change::kNone;
    }

    const auto [rival, lead] = StrongestRival(around, own);
    // A voxel without slack may have been outside the band when the models last changed.
    Advantage& advantage = advantages[index];
    if (refitted || advantage.rival != rival || old_slack == 0) {
      const float total = AdvantageOver(rival, at, index, around);
      advantage = {rival, static_cast<int16_t>(Clamp(total * Advantage::kSteps, -3e4F, 3e4F))};
    }
    const float pull = weights.advantage * (kPhiSteps / Advantage::kSteps) * advantage.steps;
    const int phi =
        static_cast<int>(Clamp<float>((lead + pull) * weights.gain, -kPhiSteps, kPhiSteps));
    if (phi < 0) {
      labels[index] = rival;
      ++relabellings[index];
      slack[index] = kPhiSteps + phi;
      advantage = {own, static_cast<int16_t>(-advantage.steps)};
      return Change::kLabel;
    }
    const int change = kPhiSteps - phi - old_slack;
    if (Max(change, -change) < weights.least_change) return Change::kNone;
    slack[index] = kPhiSteps - phi;
    return Change::kPhi;
  }

 private:
  /// Two for each axis.
  struct Neighbours {
    std::array<int64_t, 6> index;
    std::array<Label, 6> label;

    TOMOSEG_HOST_DEVICE bool AllAre(Label own) const {
      int differs = 0;
      TOMOSEG_UNROLL
      for (int n = 0; n < 6; ++n) differs |= label[n] ^ own;
      return differs == 0;
    }
  };

  struct Rival {
    Label label;
    /// The weighted sum of the neighbours' phi, taken as negative in the rival.
    float lead;
  };

  /// The image's edges mirror.
  TOMOSEG_HOST_DEVICE Neighbours Around(const Int3& at, int64_t index) const {
    Neighbours around;
    int64_t stride = 1;
    TOMOSEG_UNROLL
    for (int axis = 0; axis < 3; ++axis) {
      const int last = start.lattice.size[axis] - 1;
      const int64_t step = last > 0 ? stride : 0;
      const int before = 2 * axis;
      around.index[before] = at[axis] > 0 ? index - step : index + step;
      around.index[before + 1] = at[axis] < last ? index + step : index - step;
      stride *= last + 1;
    }
    TOMOSEG_UNROLL
    for (int n = 0; n < 6; ++n) around.label[n] = labels[around.index[n]];
    return around;
  }

  TOMOSEG_HOST_DEVICE Rival StrongestRival(const Neighbours& around, Label own) const {
    std::array<float, 6> phi;
    TOMOSEG_UNROLL
    for (int n = 0; n < 6; ++n) {
      phi[n] = weights.neighbour[n / 2] * static_cast<float>(kPhiSteps - slack[around.index[n]]);
    }
    const auto support_for = [&](Label label) {
      float support = 0;
      TOMOSEG_UNROLL
      for (int n = 0; n < 6; ++n) support += around.label[n] == label ? phi[n] : 0;
      return support;
    };
    Label rival = own;
    float most = -1;
    TOMOSEG_UNROLL
    for (int n = 0; n < 6; ++n) {
      if (around.label[n] == own || around.label[n] == rival) continue;
      const float support = support_for(around.label[n]);
      if (support <= most) continue;
      rival = around.label[n];
      most = support;
    }
    return {rival, support_for(own) - most};
  }

  /// How far the border has come from where it was given, if it takes this voxel.
  TOMOSEG_HOST_DEVICE Travel TravelTo(int64_t index, const Neighbours& around, float trust) const {
    const Label given = start.labels[index];
    float least = kMostTravel;
    TOMOSEG_UNROLL
    for (int n = 0; n < 6; ++n) {
      const float step = kTravelSteps * start.lattice.spacing[n / 2];
      if (start.labels[around.index[n]] != given) {
        least = Min(least, trust * step / 2);
      } else if (around.label[n] != given) {
        least = Min(least, static_cast<float>(travel[around.index[n]]) + step);
      }
    }
    return static_cast<Travel>(least);
  }

  /// The term that the paper lacks: the cost of taking a voxel from its given label. It grows with
  /// the distance from the given border, and so stops leaks. It fades where the models fit the
  /// image, as they can then be believed.
  TOMOSEG_HOST_DEVICE float Inertia(int64_t index, const Neighbours& around, Label taker) const {
    constexpr float kGrowthPerVoxel = 0.5F;
    const Label given = start.labels[index];
    const float trust = static_cast<float>(kAllDoubt - start.doubt[index]) / kAllDoubt;
    if (labels[index] == given) travel[index] = TravelTo(index, around, trust);
    const float voxels = static_cast<float>(travel[index]) / kTravelSteps;
    return weights.inertia * models.Misfit(given, taker) * (trust + kGrowthPerVoxel * voxels);
  }

  /// Where two labels fit the paper's model but differ little, as they do while the border is far
  /// from its place, it would catch on single noisy voxels. The paper's wide delta function
  /// averages the noise out. So does this term, which is the global one for a patch of some 25
  /// voxels.
  TOMOSEG_HOST_DEVICE float Drift(const Int3& at, Label a, Label b) const {
    constexpr float kClearDivergence = 4;
    constexpr float kDriftGain = 8;
    const Gaussian& of_a = models.global[a].whole;
    const Gaussian& of_b = models.global[b].whole;
    const float need = (1 - models.Misfit(a, b)) * (1 - Divergence(of_a, of_b) / kClearDivergence);
    if (need <= 0) return 0;
    const int reach = start.lattice.size[2] > 1 ? 1 : 2;
    float sum = 0;
    float count = 0;
    Box::Around(at, start.lattice.size, {reach, reach, reach}, reach)
        .ForEach([&](const Int3& place) {
          const float grey = start.grey(place[0], place[1], place[2]);
          sum += of_b.Cost(grey) - of_a.Cost(grey);
          ++count;
        });
    return need * Limited(kDriftGain * sum / count);
  }

  /// What a voxel's given label has over `taker`.
  TOMOSEG_HOST_DEVICE float Hold(const Int3& at, int64_t index, const Neighbours& around,
                                 Label taker) const {
    const auto data_terms = [&](Grey grey) {
      return models.DataTerms(at, grey, start.labels[index], taker, weights.k);
    };
    float data = data_terms(start.grey[index]);
    if (data < 0 && start.accepted_grey != nullptr && start.accepted_grey[index] != kNoGrey) {
      // Grey values that spoke against the label in the other frame too were overruled there, as
      // are the dark papillary muscles inside a ventricle. Only what is new counts.
      data -= Min(data_terms(start.accepted_grey[index]), 0.0F);
    }
    return data + Drift(at, start.labels[index], taker) + Inertia(index, around, taker);
  }

  TOMOSEG_HOST_DEVICE float AdvantageOver(Label rival, const Int3& at, int64_t index,
                                          const Neighbours& around) const {
    const Label own = labels[index];
    const Label given = start.labels[index];
    if (given != own && given != rival) {
      return models.DataTerms(at, start.grey[index], own, rival, weights.k);
    }
    const float hold = Hold(at, index, around, given == own ? rival : own);
    return given == own ? hold : -hold;
  }
};

}  // namespace tomoseg::shapes
