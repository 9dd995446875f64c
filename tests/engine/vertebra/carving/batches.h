#pragma once

// Batches on the CPU whose masks and images a test can fill and read voxel by voxel.

#include <vector>

#include "engine/core/random.h"
#include "engine/cpu/executor.h"
#include "engine/vertebra/carving/batch.h"

namespace tomoseg::carving {

using CpuMask = Mask<CpuExecutor>;

struct Voxel {
  const BoxGrid& grid;
  int box, x, y, z;

  int64_t Index() const { return grid.Voxel(x, y, z); }
  Vec3 Place() const { return ToVec3({x, y, z}); }
  Voxel Moved(int dx, int dy, int dz) const { return {grid, box, x + dx, y + dy, z + dz}; }
  bool InBox() const { return x >= 0 && x < grid.nx && grid.HasRow(y, z); }
  bool In(const CpuMask& mask) const { return InBox() && mask[grid.Row(y, z)][x]; }
};

class TestBatch : public Batch<CpuExecutor> {
 public:
  /// Boxes of these sizes in voxels.
  explicit TestBatch(const std::vector<Vec3>& sizes) : Batch(Cpu(), Grids(sizes)) {}

  template <typename Visit>
  void ForEachVoxel(const Visit& visit) const {
    for (int box = 0; box < size(); ++box) {
      const BoxGrid& grid = grids()[box];
      for (int i = 0; i < grid.Voxels(); ++i) {
        visit(Voxel{grid, box, i % grid.nx, i / grid.nx % grid.ny, i / grid.nx / grid.ny});
      }
    }
  }

  template <typename Predicate>
  int Count(const Predicate& holds) const {
    int count = 0;
    ForEachVoxel([&](const Voxel& at) { count += holds(at); });
    return count;
  }

  template <typename Predicate>
  CpuMask Where(const Predicate& holds) const {
    CpuMask mask = PerRow<BitRow>();
    ForEachVoxel([&](const Voxel& at) {
      if (holds(at)) mask[at.grid.Row(at.y, at.z)].Set(at.x);
    });
    return mask;
  }

  CpuMask RandomMask(uint64_t seed, float density) const {
    return Where([&](const Voxel& at) { return RandomUnit(seed, at.Index()) < density; });
  }

  template <typename Hu>
  Image<CpuExecutor> ImageOf(const Hu& hu) const {
    auto image = PerVoxel<int16_t>();
    ForEachVoxel([&](const Voxel& at) { image[at.Index()] = static_cast<int16_t>(hu(at)); });
    return image;
  }

 private:
  static CpuExecutor& Cpu() {
    static CpuExecutor executor;
    return executor;
  }

  static std::vector<BoxGrid> Grids(const std::vector<Vec3>& sizes) {
    std::vector<VertebraBox> boxes;
    boxes.reserve(sizes.size());
    for (const Vec3& size : sizes) boxes.push_back({Affine::Scaling(size * kVoxelMm)});
    return GridsOf(boxes);
  }
};

}  // namespace tomoseg::carving
