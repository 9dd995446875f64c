#pragma once

// Carries labels to the next frame, from the frames that the flow has mapped it onto.

#include <cstdint>

#include "engine/shape/by_label.h"
#include "engine/shape/level_set.h"
#include "engine/shape/motion.h"

namespace tomoseg::shapes {

/// The share that a label has in one voxel, and its grey values times their shares.
struct Votes {
  float weight, grey;

  TOMOSEG_HOST_DEVICE void Add(const Votes& other) {
    weight += other.weight;
    grey += other.grey;
  }
};

/// Calls `count(label, votes)` for each voxel around the place that `at` came from.
template <typename Count>
TOMOSEG_HOST_DEVICE void Testify(const WitnessView& witness, const Int3& at, const Count& count) {
  const Place from = witness.SourceOf(at);
  const float say = witness.AgreementAt(at);
  TOMOSEG_UNROLL
  for (int corner = 0; corner < 8; ++corner) {
    Int3 voxel;
    float weight = say;
    TOMOSEG_UNROLL
    for (int axis = 0; axis < 3; ++axis) {
      const bool high = (corner >> axis & 1) != 0;
      voxel[axis] = high ? from[axis].high : from[axis].low;
      weight *= high ? from[axis].share_of_high : 1 - from[axis].share_of_high;
    }
    const int64_t index = witness.labels.Index(voxel[0], voxel[1], voxel[2]);
    if (weight > 0) count(witness.labels[index], Votes{weight, weight * witness.grey[index]});
  }
}

struct Verdict {
  Label label;
  Doubt doubt;
  Grey accepted_grey;
};

/// `previous` says which labels a voxel may have. Among those `start` has a say as well, as far as
/// it agrees with the next frame. Otherwise a motion of less than half a voxel would be rounded
/// away in every step.
TOMOSEG_HOST_DEVICE inline Verdict Judge(const WitnessView& previous, const WitnessView& start,
                                         const Int3& at) {
  ByLabel<Votes> tally = {};
  Testify(previous, at, [&](Label label, Votes votes) { tally.Add(label, votes); });
  if (tally.used > 1) {
    Testify(start, at, [&](Label label, Votes votes) {
      for (int slot = 0; slot < tally.used; ++slot) {
        if (tally.labels[slot] == label) tally.values[slot].Add(votes);
      }
    });
  }
  int winner = 0;
  float all = tally.values[0].weight;
  float second = 0;
  for (int slot = 1; slot < tally.used; ++slot) {
    const float weight = tally.values[slot].weight;
    all += weight;
    second = Max(second, Min(weight, tally.values[winner].weight));
    if (weight > tally.values[winner].weight) winner = slot;
  }
  const Votes& won = tally.values[winner];
  return {tally.labels[winner], static_cast<Doubt>(kAllDoubt * (1 - (won.weight - second) / all)),
          static_cast<Grey>(Max(won.grey / won.weight, kNoGrey + 1.0F))};
}

inline constexpr int32_t kSeveralLabels = -1;

/// The one label of each block of voxels, or kSeveralLabels.
template <Executor E>
Raster<E, int32_t> SoleLabels(E& executor, RasterView<const Label> labels, const Int3& block) {
  Raster<E, int32_t> raster(executor, ShrunkSize(labels.size, block));
  const RasterView<int32_t> sole = raster.view();
  executor.ForEachVoxel(sole.shape(), [=] TOMOSEG_HOST_DEVICE(int x, int y, int z, int64_t i) {
    const Box box = Box::OfBlock({x, y, z}, block, labels.size);
    const Label first = labels(box.begin[0], box.begin[1], box.begin[2]);
    int differs = 0;
    box.ForEach([&](const Int3& at) { differs |= labels(at[0], at[1], at[2]) ^ first; });
    sole[i] = differs == 0 ? first : kSeveralLabels;
  });
  return raster;
}

/// The labels that the witnesses give the next frame.
template <Executor E>
struct CarriedLabels {
  Raster<E, Label> labels;
  Raster<E, Doubt> doubt;
  Raster<E, Grey> accepted_grey;
};

/// Judges the voxels that come from near a border, and fills the others block by block.
template <Executor E>
CarriedLabels<E> Carry(E& executor, const Lattice& lattice, const WitnessView& previous,
                       const WitnessView& start) {
  const Int3 block = lattice.Cube(4);
  const Raster<E, int32_t> sole_labels = SoleLabels(executor, previous.labels, block);
  const RasterView<const int32_t> sole = sole_labels.view();
  CarriedLabels<E> carried{
      {executor, lattice.size}, {executor, lattice.size}, {executor, lattice.size}};
  const auto labels = carried.labels.view();
  const auto doubt = carried.doubt.view();
  const auto accepted_grey = carried.accepted_grey.view();
  executor.ForEachVoxel(sole.shape(), [=] TOMOSEG_HOST_DEVICE(int x, int y, int z, int64_t) {
    const Box box = Box::OfBlock({x, y, z}, block, labels.size);
    const Place from = previous.SourceOf(box.Centre());
    const Int3 source = {from[0].low / block[0], from[1].low / block[1], from[2].low / block[2]};
    const int32_t label = sole(source[0], source[1], source[2]);
    bool quiet = label != kSeveralLabels;
    Box::Around(source, sole.size).ForEach([&](const Int3& at) {
      quiet &= sole(at[0], at[1], at[2]) == label;
    });
    if (quiet && label == 0) return;
    box.ForEach([&](const Int3& at) {
      const Verdict verdict =
          quiet ? Verdict{static_cast<Label>(label), 0, kNoGrey} : Judge(previous, start, at);
      const int64_t index = labels.Index(at[0], at[1], at[2]);
      labels[index] = verdict.label;
      doubt[index] = verdict.doubt;
      accepted_grey[index] = verdict.accepted_grey;
    });
  });
  return carried;
}

}  // namespace tomoseg::shapes
