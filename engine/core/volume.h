#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "engine/core/geometry.h"
#include "engine/core/host_buffer.h"
#include "engine/core/shape.h"
#include "engine/core/voxel_type.h"

namespace tomoseg {

using Label = uint16_t;
inline constexpr int kLabelCount = 65536;

/// All about a volume but its voxels.
struct VolumeInfo {
  Shape shape;
  Geometry geometry;
  VoxelType type = VoxelType::kUint8;

  int64_t Bytes() const { return shape.Count() * BytesPer(type); }
};

/// Borrowed voxels in host memory, of a type that is known only at run time.
struct VolumeView : VolumeInfo {
  const void* data = nullptr;

  std::span<const std::byte> bytes() const {
    return {static_cast<const std::byte*>(data), static_cast<size_t>(Bytes())};
  }

  /// Calls `visit` with a pointer to the voxels in their own type.
  template <typename Visitor>
  auto Visit(const Visitor& visit) const {
    return VisitVoxelType(
        type, [&](auto voxel) { return visit(static_cast<const decltype(voxel)*>(data)); });
  }

  /// One voxel's value. Loops over a whole volume use Visit.
  double Value(int64_t index) const {
    return Visit([&](const auto* voxels) { return static_cast<double>(voxels[index]); });
  }
};

/// Owned voxels in host memory.
template <typename T>
struct Volume {
  Shape shape;
  Geometry geometry;
  HostBuffer<T> voxels;

  static Volume Zeros(const Shape& shape, const Geometry& geometry = {}) {
    return {shape, geometry, HostBuffer<T>(shape.Count())};
  }

  T& operator[](const Point& at) { return voxels[shape.Index(at)]; }
  const T& operator[](const Point& at) const { return voxels[shape.Index(at)]; }
  VolumeView View() const { return {{shape, geometry, VoxelTypeOf<T>()}, voxels.data()}; }
};

}  // namespace tomoseg
