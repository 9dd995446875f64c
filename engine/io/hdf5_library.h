#pragma once

// What reading and writing HDF5 have in common. The library's handles stay behind this header.

#include <hdf5.h>

#include <string>
#include <utility>
#include <vector>

#include "engine/core/voxel_type.h"

namespace tomoseg::hdf5 {

// Attributes of an array. The first is the convention of Fiji's and ilastik's users, z first.
inline constexpr const char* kSpacingKey = "element_size_um";
inline constexpr const char* kAxesKey = "DIMENSION_LABELS";
/// These two are in LPS, x first.
inline constexpr const char* kOriginKey = "tomoseg_origin_mm";
inline constexpr const char* kDirectionsKey = "tomoseg_directions";
inline constexpr const char* kUnitKey = "tomoseg_unit";
inline constexpr const char* kTimeStepKey = "tomoseg_time_step_s";
inline constexpr const char* kLegendKey = "tomoseg_legend";

/// An owned identifier of any kind; negative if the call that gave it failed.
class Id {
 public:
  explicit Id(hid_t id = H5I_INVALID_HID) : id_(id) {}
  Id(Id&& other) noexcept : id_(std::exchange(other.id_, H5I_INVALID_HID)) {}
  Id& operator=(Id other) noexcept {
    std::swap(id_, other.id_);
    return *this;
  }
  ~Id() {
    if (id_ >= 0) H5Idec_ref(id_);
  }

  operator hid_t() const { return id_; }
  bool valid() const { return id_ >= 0; }

 private:
  hid_t id_;
};

/// The properties to open a file with. Also keeps the library from loading plug-ins, and from
/// printing its errors, which quote the file.
Id FileAccess();

hid_t NativeType(VoxelType type);

/// Empty if `object` has no such attribute, or it is not a few numbers.
std::vector<double> NumbersOf(hid_t object, const char* attribute);
/// The attribute's strings, run together. Empty if it has none.
std::string TextOf(hid_t object, const char* attribute);

}  // namespace tomoseg::hdf5
