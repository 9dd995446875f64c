#pragma once

// From the planes of a region to those of the whole result.

#include <map>
#include <span>
#include <vector>

#include "engine/fusion/fusion.h"
#include "engine/fusion/slab.h"

namespace tomoseg::fusion {

/// Where a result goes, so that it need never be whole in memory.
class Canvas {
 public:
  virtual ~Canvas() = default;

  /// Makes every voxel 0. It comes before any painting, and may come again.
  virtual void Clear() = 0;
  /// Each voxel is painted once, in any order. `uncertainty` is empty unless it was asked for.
  virtual void Paint(int64_t first_voxel, std::span<const Label> labels,
                     std::span<const float> uncertainty) = 0;
};

/// A result on the same image.
struct Underlay {
  std::span<const Label> labels;
  /// Empty if it had none.
  std::span<const float> uncertainty;
};

/// Paints what was computed within a slab, the underlay or else zeros outside it, and the seeds
/// over both.
class Painter {
 public:
  /// `slab` is part of `plan`. All arguments must outlive this.
  Painter(const Shape& image, const Plan& plan, const Slab& slab, std::span<const Seed> seeds,
          const Underlay& under, bool uncertainty, Canvas& canvas);

  /// The image's planes along z from `begin` up to `end`. Either all of them cross the slab's
  /// region, and `part` holds that part of them, or none does.
  void Paint(int64_t begin, int64_t end, LabelledPlanes part = {});

  /// Whether, in what is painted, a label meets a face of the plan's region broadly, within the
  /// slab and where the image goes on.
  bool IsCutOff() const;

 private:
  template <typename T>
  HostBuffer<T> Assemble(int64_t begin, int64_t end, HostBuffer<T> part,
                         std::span<const T> under) const;
  void CountAtFaces(int64_t begin, int64_t end, const HostBuffer<Label>& labels);

  Shape image_;
  const Plan& plan_;
  const Slab& slab_;
  std::span<const Seed> seeds_;
  Underlay under_;
  bool uncertainty_;
  Canvas& canvas_;

  std::vector<std::vector<std::span<const Seed>>> seeds_by_plane_;
  std::map<Label, int64_t> at_faces_;
};

}  // namespace tomoseg::fusion
