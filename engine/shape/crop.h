#pragma once

// The part of a frame that active shapes work on, on its way to the device and back.

#include <cstdint>
#include <span>
#include <utility>

#include "engine/core/volume.h"
#include "engine/ops/grey_scale.h"
#include "engine/ops/region.h"
#include "engine/shape/lattice.h"

namespace tomoseg::shapes {

/// An image's typical range spans this many grey levels, with half as much again on each side.
inline constexpr int kGreyLevels = 1024;
using Grey = uint16_t;

/// A box within the frames of a series.
class Crop {
 public:
  Crop(const VolumeInfo& frame, const Region& region);

  const Lattice& lattice() const { return lattice_; }

  HostBuffer<Grey> GreyOf(const VolumeView& image, GreyRange range) const;
  HostBuffer<Label> LabelsOf(const VolumeView& labels) const;
  /// A whole frame, which is 0 outside the box.
  Volume<Label> Uncropped(HostBuffer<Label> labels) const;

 private:
  /// Calls `body(index in the frame, index in the box, length)` for each row, in parallel.
  template <typename Body>
  void ForEachRow(const Body& body) const;

  VolumeInfo frame_;
  Region region_;
  Lattice lattice_;
};

/// The voxels of a Crop, where a device can read them.
template <Executor E, typename T>
class Uploaded {
 public:
  Uploaded(E& executor, HostBuffer<T> host, const Crop& crop)
      : host_(std::move(host)),
        borrowed_(executor.Borrow(std::span<const T>(host_))),
        size_(crop.lattice().size) {}

  RasterView<const T> view() const { return {borrowed_.data(), size_}; }
  RasterView<const T> host() const { return {host_.data(), size_}; }

 private:
  HostBuffer<T> host_;
  decltype(std::declval<E&>().Borrow(std::span<const T>())) borrowed_;
  Int3 size_;
};

/// Throws a Refusal unless the two are 2D or 3D and of one shape, and `labels` holds Labels.
void CheckFrame(const VolumeInfo& image, const VolumeInfo& labels);

inline bool IsEmpty(const Bounds& bounds) { return bounds.low.x > bounds.high.x; }
Bounds Union(Bounds a, const Bounds& b);

/// The bounds of the voxels that are not 0.
Bounds LabelledBounds(const VolumeView& labels);

/// How far labels can move in one step, in the finest voxels.
inline constexpr int kReach = 24;

/// The part of `frame` that labels within `bounds` can reach in one step; all of it if there are
/// none.
Region ReachOf(const VolumeInfo& frame, const Bounds& bounds);

}  // namespace tomoseg::shapes
