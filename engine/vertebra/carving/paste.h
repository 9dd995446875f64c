#pragma once

// From the boxes' masks to labels on the scan's grid.

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "engine/core/progress.h"
#include "engine/vertebra/carving/batch.h"
#include "engine/vertebra/carving/resample.h"

namespace tomoseg::carving {

/// A box as the scan's grid sees it.
struct Claimant {
  BoxGrid grid;
  Affine scan_to_grid;
  /// The box lies within these voxels of the scan, `end` excluded.
  Point begin = {}, end = {};
  Label label = 0;

  TOMOSEG_HOST_DEVICE bool Spans(int axis, int64_t place) const {
    return place >= begin[axis] && place < end[axis];
  }
};

/// The claimants in the order of their labels, which settles ties.
std::vector<Claimant> ClaimantsOf(const VolumeInfo& ct, std::span<const VertebraBox> boxes,
                                  std::span<const BoxGrid> grids);

/// Whether a box's `mask` is mostly set around `place`, a continuous index in `grid`.
TOMOSEG_HOST_DEVICE inline bool Claims(const BitRow* mask, const BoxGrid& grid, Vec3 place) {
  const Point size = {grid.nx, grid.ny, grid.nz, 1};
  const auto bit = [&](int64_t x, int64_t y, int64_t z) {
    return static_cast<float>(mask[grid.Row(y, z)][x]);
  };
  return Covers(size, place) && Interpolate(size, place, bit) >= 0.5F;
}

/// Labels the row (y, z) of the scan: each voxel goes to the nearest box that claims it.
TOMOSEG_HOST_DEVICE inline void PasteRow(const BitRow* mask, const Claimant* claimants, int count,
                                         int64_t y, int64_t z, Label* labels) {
  std::array<const Claimant*, kMaxBoxes> crossed;
  int crossed_count = 0;
  int64_t begin = INT64_MAX;
  int64_t end = 0;
  for (const Claimant* box = claimants; box != claimants + count; ++box) {
    if (!box->Spans(1, y) || !box->Spans(2, z)) continue;
    crossed[crossed_count++] = box;
    begin = std::min(begin, box->begin[0]);
    end = std::max(end, box->end[0]);
  }
  for (int64_t x = begin; x < end; ++x) {
    double nearest = HUGE_VAL;
    for (int i = 0; i < crossed_count; ++i) {
      const Claimant& box = *crossed[i];
      const Vec3 place = box.scan_to_grid(ToVec3({x, y, z, 0}));
      const Vec3 middle = ToVec3({box.grid.nx - 1, box.grid.ny - 1, box.grid.nz - 1, 0}) * 0.5;
      const Vec3 offset_mm = box.grid.to_patient.Direction(place - middle);
      const double distance = Dot(offset_mm, offset_mm);
      if (distance >= nearest || !Claims(mask, box.grid, place)) continue;
      nearest = distance;
      labels[x] = box.label;
    }
  }
}

/// The labels of `boxes` wherever their masks are set, on the grid of `ct`.
template <Executor E>
Volume<Label> Paste(const Batch<E>& batch, const Mask<E>& mask, const VolumeInfo& ct,
                    std::span<const VertebraBox> boxes, const Progress& progress) {
  constexpr int64_t kVoxelsPerReport = int64_t{1} << 24;
  E& executor = batch.executor();
  const std::vector<Claimant> host_claimants = ClaimantsOf(ct, boxes, batch.grids());
  const auto device_claimants = executor.Borrow(std::span(host_claimants));
  auto device_labels = executor.template Allocate<Label>(ct.shape.Count());
  const Claimant* claimants = device_claimants.data();
  const int count = batch.size();
  const BitRow* rows = mask.data();
  Label* labels = device_labels.data();
  const Shape shape = ct.shape;
  const int64_t scan_rows = shape[1] * shape[2];
  const int64_t slab_rows = kVoxelsPerReport / shape[0] + 1;
  for (int64_t first = 0; first < scan_rows; first += slab_rows) {
    progress.Report(static_cast<double>(first) / static_cast<double>(scan_rows));
    executor.ForEach(std::min(slab_rows, scan_rows - first), [=] TOMOSEG_HOST_DEVICE(int64_t i) {
      const int64_t row = first + i;
      PasteRow(rows, claimants, count, row % shape[1], row / shape[1], labels + row * shape[0]);
    });
  }
  return {ct.shape, ct.geometry, executor.ToHost(std::move(device_labels))};
}

}  // namespace tomoseg::carving
