#pragma once

// Where the default method works, and how coarsely.

#include <optional>
#include <vector>

#include "engine/ops/raster.h"
#include "engine/ops/region.h"
#include "engine/seeds/seeding.h"

namespace tomoseg::fusion {

/// Every other slice makes a fold. What is learned from one fold is tested on the other.
inline constexpr int kFolds = 2;
inline int FoldOf(int64_t slice) { return static_cast<int>(slice % kFolds); }

/// The seeded slices along one axis.
struct Stack {
  int axis = 2;
  /// Rising, and counted from the start of the region.
  std::vector<int> positions;

  /// The image's axes along a slice's rows and columns, and then `axis`.
  Int3 Order() const { return {axis == 0 ? 1 : 0, axis == 2 ? 1 : 2, axis}; }
};

template <typename T>
TOMOSEG_HOST_DEVICE std::array<T, 3> Reordered(const std::array<T, 3>& values, const Int3& order) {
  const auto pick = [&](int axis) {
    return axis == 0 ? values[0] : axis == 1 ? values[1] : values[2];
  };
  return {pick(order[0]), pick(order[1]), pick(order[2])};
}

/// Undoes the order of a stack along `axis`.
TOMOSEG_HOST_DEVICE inline Int3 InImageOrder(const Int3& at, int axis) {
  if (axis == 0) return {at[2], at[0], at[1]};
  return axis == 1 ? Int3{at[0], at[2], at[1]} : at;
}

/// The planes from `begin` up to but not including `end` along an axis.
struct Planes {
  int axis = 2;
  int64_t begin = 0;
  int64_t end = 0;

  TOMOSEG_HOST_DEVICE bool Contains(int64_t plane) const { return plane >= begin && plane < end; }
};

/// Lengths are in edges of the image's finest axis.
struct Plan {
  /// The labels with all that they may reach. The rest of the image is background, and every
  /// position in the method counts from this region's start.
  Region region;
  /// Of the image. Voxels outside them only inform, and need no label.
  Planes wanted;
  /// Walks, flow and smooth features are computed on the lattice: blocks of this many voxels.
  Int3 block = {1, 1, 1};
  Float3 voxel_length = {1, 1, 1};
  /// The usual distance between seeded slices, or what stands for it.
  float gap = 1;
  /// How far from its seeds a label has to be found: half a gap, or more from a lone slice.
  float reach = 1;
  /// Widens the region, and lets labels go on that much further past the outermost slices.
  float growth = 1;
  /// None for scribbles.
  std::vector<Stack> stacks;
  /// Those of the seeds, rising.
  std::vector<Label> labels;

  Int3 Size() const { return SizeOf(region.shape()); }
  Int3 LatticeSize() const;
  Float3 BlockLength() const;
  /// Of a block.
  float ShortestEdge() const;
  /// Along each axis, the length of so many shortest edges.
  Float3 InBlocks(float edges) const;
  /// Whether any slice has another beside it to be predicted from.
  bool CanHideSlices() const;
  /// How far a label may get from its seeds, in voxels along `axis`.
  int64_t Margin(int axis) const;
  /// Of a voxel of the image, if the region holds it.
  std::optional<Int3> Position(const Point& at) const;
};

Plan MakePlan(const VolumeInfo& image, const Seeding& seeding, float growth = 1);

/// The part of `plan` that labels `wanted` from what lies in `seen`, along the same axis; nothing
/// if no seeded slice or no voxel of the region is left.
std::optional<Plan> Restricted(Plan plan, const Planes& wanted, const Planes& seen);

}  // namespace tomoseg::fusion
