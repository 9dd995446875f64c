#include "engine/io/stacks/tiff_pixels.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "base/error.h"
#include "engine/io/stacks/tiff_handle.h"
#include "engine/io/stored_volume.h"

namespace tomoseg::stacks {
namespace {

float FromHalf(uint32_t half) {
  const int exponent = half >> 10 & 0x1f;
  const uint32_t fraction = half & 0x3ff;
  float size =
      exponent == 0 ? std::ldexp(fraction, -24) : std::ldexp(fraction + 1024, exponent - 25);
  if (exponent == 0x1f) size = fraction == 0 ? INFINITY : NAN;
  return (half & 0x8000) != 0 ? -size : size;
}

/// Value number `index` of a row as libtiff decodes it: whole bytes are in the machine's order, and
/// other widths are packed from the highest bit.
uint32_t PackedValue(const std::byte* row, int64_t index, int bits) {
  const int64_t first = index * bits;
  uint64_t window = 0;
  if (bits % 8 == 0) {
    std::memcpy(&window, row + first / 8, bits / 8);
    return window;
  }
  const int64_t end = (first + bits + 7) / 8;
  for (int64_t at = first / 8; at < end; ++at) window = window << 8 | static_cast<uint8_t>(row[at]);
  return window >> (end * 8 - first - bits) & ((uint64_t{1} << bits) - 1);
}

/// As PickSample, for values of fewer bits than their type has.
void UnpackSample(const std::byte* row, int sample, int samples, int bits, VoxelType type,
                  std::span<std::byte> to) {
  VisitVoxelType(type, [&]<typename T>(T) {
    for (size_t x = 0; x < to.size() / sizeof(T); ++x) {
      const uint32_t packed = PackedValue(row, x * samples + sample, bits);
      T value = packed;
      if constexpr (std::is_floating_point_v<T>) {
        value = FromHalf(packed);
      } else if constexpr (std::is_signed_v<T>) {
        value = static_cast<int32_t>(packed << (32 - bits)) >> (32 - bits);
      }
      std::memcpy(&to[x * sizeof(T)], &value, sizeof(T));
    }
  });
}

void ReadPlain(const Page& page, int sample, std::span<std::byte> plane) {
  const auto read = [&](int64_t skip, std::span<std::byte> bytes) {
    if (File(page.path).ReadAt(*page.plain_offset + skip, bytes) < bytes.size()) RefuseTruncated();
  };
  if (page.planar || page.format.samples == 1) {
    read(sample * std::ssize(plane), plane);
  } else {
    HostBuffer<std::byte> pixels(std::ssize(plane) * page.format.samples);
    read(0, pixels);
    PickSample(pixels.data(), sample, page.format.samples, page.format.type, plane);
  }
  if (page.big_endian) SwapBytes(plane, page.format.type);
}

/// A strip is a block as wide as the page.
void ReadBlocks(TIFF* tiff, const Page& page, int sample, std::span<std::byte> plane) {
  const PageFormat& format = page.format;
  const bool tiled = TIFFIsTiled(tiff) != 0;
  const int64_t block_width = tiled ? FieldOf<uint32_t>(tiff, TIFFTAG_TILEWIDTH) : format.width;
  const int64_t block_height =
      FieldOf<uint32_t>(tiff, tiled ? TIFFTAG_TILELENGTH : TIFFTAG_ROWSPERSTRIP);
  const int bits = FieldOf<uint16_t>(tiff, TIFFTAG_BITSPERSAMPLE);
  const int samples = page.planar ? 1 : format.samples;
  const int pick = page.planar ? 0 : sample;
  const int64_t row_bytes = (block_width * samples * bits + 7) / 8;
  const int64_t value_bytes = BytesPer(format.type);
  const bool packed = bits != 8 * value_bytes;
  if (block_width == 0 || block_height == 0) RefuseDamagedTiff();

  const bool in_place = !tiled && samples == 1 && !packed;
  HostBuffer<std::byte> block(in_place ? 0 : row_bytes * std::min(block_height, format.height));
  for (int64_t top = 0; top < format.height; top += block_height) {
    const int64_t rows = std::min(block_height, format.height - top);
    for (int64_t left = 0; left < format.width; left += block_width) {
      const auto row_of_plane = [&](int64_t row) {
        return plane.subspan(((top + row) * format.width + left) * value_bytes,
                             std::min(block_width, format.width - left) * value_bytes);
      };
      std::byte* to = in_place ? row_of_plane(0).data() : block.data();
      const int64_t bytes = rows * row_bytes;
      const int64_t decoded =
          tiled ? TIFFReadEncodedTile(tiff, TIFFComputeTile(tiff, left, top, 0, sample), to, bytes)
                : TIFFReadEncodedStrip(tiff, TIFFComputeStrip(tiff, top, sample), to, bytes);
      if (decoded != bytes) RefuseDamagedTiff();
      for (int64_t row = 0; row < rows && !in_place; ++row) {
        if (packed) {
          UnpackSample(to + row * row_bytes, pick, samples, bits, format.type, row_of_plane(row));
        } else {
          PickSample(to + row * row_bytes, pick, samples, format.type, row_of_plane(row));
        }
      }
    }
  }
}

}  // namespace

void ReadTiffPixels(const Page& page, int sample, std::span<std::byte> plane) {
  if (page.plain_offset) return ReadPlain(page, sample, plane);
  const File file(page.path);
  // Only the header is read, nothing is mapped, and strips stay as the file has them.
  const TiffHandle tiff = OpenTiffHandle(file, "rhmc");
  if (!tiff || TIFFSetSubDirectory(tiff.get(), page.directory) == 0) RefuseDamagedTiff();
  if (FieldOf<uint16_t>(tiff.get(), TIFFTAG_COMPRESSION) == COMPRESSION_JPEG) {
    TIFFSetField(tiff.get(), TIFFTAG_JPEGCOLORMODE, JPEGCOLORMODE_RGB);
  }
  ReadBlocks(tiff.get(), page, sample, plane);
}

void RefuseDamagedTiff() { throw Refusal("the TIFF is damaged or truncated"); }

}  // namespace tomoseg::stacks
