#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

namespace tomoseg::dicom {

enum class Codec { kNone, kRle, kJpeg, kJpegLs, kJpeg2000 };

/// How the frames of one instance are stored.
struct PixelFormat {
  Codec codec = Codec::kNone;
  int64_t columns = 0;
  int64_t rows = 0;
  int bits_allocated = 16;
  int bits_stored = 16;
  int high_bit = 15;
  bool is_signed = false;

  int64_t Count() const { return columns * rows; }
  bool HasSize(int64_t width, int64_t height) const { return width == columns && height == rows; }
  /// The size of a frame, unless frames are compressed.
  std::optional<int64_t> FrameBytes() const {
    if (codec != Codec::kNone) return std::nullopt;
    return Count() * bits_allocated / 8;
  }
};

/// One frame's raw samples, before masking and rescaling. A codestream need not use the width that
/// the header allocates.
struct Samples {
  std::vector<std::byte> bytes;
  /// 1, 2 or 4.
  int sample_bytes = 0;
  int precision_bits = 0;
};

/// Refuses a codestream that is damaged, or whose size is not that of `format`. Thread-safe.
Samples Decompress(std::vector<std::byte> stored, const PixelFormat& format);

/// Decompress for JPEG 2000 and its high-throughput form, bare or in a JP2 box.
Samples DecompressJpeg2000(std::span<const std::byte> stored, const PixelFormat& format);

}  // namespace tomoseg::dicom
