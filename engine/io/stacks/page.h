#pragma once

// What TIFF and PNG have in common: a file is a list of pages, and some words about them.

#include <array>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "engine/core/picture.h"
#include "engine/core/volume.h"

namespace tomoseg::stacks {

/// In one volume.
inline constexpr int64_t kMostPages = int64_t{1} << 20;

struct PageFormat {
  int64_t width = 0;
  int64_t height = 0;
  VoxelType type = VoxelType::kUint8;
  /// For each pixel, with any alpha, which comes last.
  int samples = 1;
  bool has_alpha = false;

  /// Of one sample of every pixel.
  int64_t PlaneBytes() const { return width * height * BytesPer(type); }
  bool operator==(const PageFormat&) const = default;
};

/// As in "512x512 uint16".
std::string ToString(const PageFormat& format);

/// A colour for each stored value.
using Palette = std::vector<Rgb>;

struct Page {
  PageFormat format;
  /// Fills `plane` with one sample of every pixel. It keeps no state, so pages can be read in any
  /// order and side by side.
  void (*read)(const Page& page, int sample, std::span<std::byte> plane) = nullptr;
  std::filesystem::path path;
  std::shared_ptr<const Palette> palette;

  // The rest is for TIFF.
  int64_t directory = 0;
  /// Set if the pixels lie there as they would in memory, but for their byte order.
  std::optional<int64_t> plain_offset;
  bool big_endian = false;
  /// Whether each sample has a plane of its own.
  bool planar = false;
  /// Whether the file marks it as a thumbnail, a level of a pyramid or a mask.
  bool auxiliary = false;
};

/// The size of a voxel, as far as a file states it.
struct Calibration {
  /// Zero if unknown.
  Vec3 spacing_mm;
  Geometry::Unit unit = Geometry::Unit::kUnstated;
  double time_step_s = 0;
};

struct PagedFile {
  /// At least one.
  std::vector<Page> pages;
  /// What the file says without the help of a description.
  Calibration calibration;
  /// TIFF's resolution, whose unit a description may give. Zero if unknown.
  std::array<double, 2> pixels_per_unit{};
  bool has_resolution_unit = false;
  /// Of the first page.
  std::vector<std::string> descriptions;
  /// Free text, in which there may be a legend.
  std::string remarks;
};

/// Copies every `samples`-th value of `pixels`, from the one numbered `sample`, until `to` is full.
void PickSample(const std::byte* pixels, int sample, int samples, VoxelType type,
                std::span<std::byte> to);

/// Throws a Refusal if there are more than kMostPages.
void CheckPageCount(double pages);

}  // namespace tomoseg::stacks
