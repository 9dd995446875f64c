#pragma once

// A 4D volume, one time point at a time.

#include <algorithm>

#include "engine/core/volume_source.h"

namespace tomoseg {

inline VolumeInfo OneTimePoint(VolumeInfo info) {
  info.shape.size[kTimeAxis] = 1;
  info.geometry.declared_axes = std::min(info.geometry.declared_axes, kTimeAxis);
  return info;
}

inline VolumeView TimePoint(const VolumeView& volume, int64_t time) {
  const VolumeInfo one = OneTimePoint(volume);
  return {one, &volume.bytes()[time * one.Bytes()]};
}

/// The next time point of `whole`, as a source of its own. Read all of it before the next.
class NextTimePoint final : public VolumeSource {
 public:
  explicit NextTimePoint(VolumeSource& whole) : whole_(whole), info_(OneTimePoint(whole.info())) {}

  const VolumeInfo& info() const override { return info_; }
  void Read(std::span<std::byte> slab) override { whole_.Read(slab); }

 private:
  VolumeSource& whole_;
  VolumeInfo info_;
};

}  // namespace tomoseg
