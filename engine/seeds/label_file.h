#pragma once

// What seeds and whole segmentations have in common as files: their values, and where they lie in
// an image. Messages call the file's content by `noun`, which is "seeds" or "labels".

#include <algorithm>
#include <cmath>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/core/volume_source.h"

namespace tomoseg {

/// Whether the geometry is only what a program fills in when it is given a bare array, and perhaps
/// the spacing of `other`.
bool IsPlaceholder(const Geometry& geometry, const Geometry& other);

/// From the file's indices to the image's; nothing if they are the same. The file is placed by
/// physical position, or by index when it has the image's size and one of the two has no geometry
/// of its own. Adds what it assumed to `notes`.
std::optional<Affine> MapToImage(const VolumeInfo& file, const VolumeInfo& image,
                                 std::string_view noun, std::vector<std::string>& notes);

/// The image's time point in which the file starts. `asked` is where one with no time axis belongs.
int64_t FirstTimePoint(const Shape& file, const Shape& image, std::optional<int64_t> asked,
                       std::string_view noun);

inline Point NearestVoxel(Vec3 at, int64_t time = 0) {
  const auto round = [](double value) { return std::llround(std::clamp(value, -1e15, 1e15)); };
  return {round(at.x), round(at.y), round(at.z), time};
}

/// The image's voxel on which the file's voxel `at` falls. Throws a Refusal if there is none.
Point VoxelInImage(const Affine& to_image, const Point& at, Label label, const Shape& image,
                   std::string_view noun);

[[noreturn]] void RefuseValue(double value, std::string_view noun);

/// Calls `use(index, label)` for each voxel of the file that is not zero.
template <typename Use>
void ForEachLabelled(VolumeSource& file, std::string_view noun, const Use& use) {
  // Most voxels are zero, and a test of many at once compiles to vector instructions.
  constexpr int64_t kRunVoxels = 256;
  ForEachSlab(file, [&](int64_t first, const VolumeView& slab) {
    slab.Visit([&](const auto* voxels) {
      for (int64_t begin = 0, count = slab.shape.Count(); begin < count; begin += kRunVoxels) {
        const int64_t end = std::min(begin + kRunVoxels, count);
        uint8_t any = 0;
        for (int64_t i = begin; i < end; ++i) any |= voxels[i] != 0 ? 1 : 0;
        if (any == 0) continue;
        for (int64_t i = begin; i < end; ++i) {
          if (voxels[i] == 0) continue;
          const auto value = static_cast<double>(voxels[i]);
          const bool in_range = value >= 0 && value < kLabelCount;
          if (!in_range || value != static_cast<Label>(value)) RefuseValue(value, noun);
          use(first + i, static_cast<Label>(value));
        }
      }
    });
  });
}

}  // namespace tomoseg
