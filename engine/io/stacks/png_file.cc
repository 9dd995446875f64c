#include "engine/io/stacks/png_file.h"

#include <fmt/format.h>
#include <png.h>
#include <zlib.h>

#include <cstdio>
#include <cstring>
#include <system_error>

#include "base/error.h"
#include "base/file.h"
#include "engine/io/stacks/calibration.h"
#include "engine/io/text.h"
#include "engine/io/units.h"

namespace tomoseg::stacks {
namespace {

// Keywords of our text chunks. PNG's own resolution is in whole pixels per metre and has no z, and
// is nearly always a screen's. The spacing reads as "0.5 0.5 2 um".
constexpr const char* kSpacingKey = "Spacing";
constexpr const char* kRemarksKey = "Comment";

using Stream = std::unique_ptr<FILE, int (*)(FILE*)>;

Stream OpenStream(const std::filesystem::path& path, const char* mode) {
  Stream stream(std::fopen(path.c_str(), mode), std::fclose);
  CheckErrno(stream ? 0 : -1, "open");
  return stream;
}

void IgnoreWarning(png_structp, png_const_charp) {}

/// libpng's state for one file. Its errors leave as exceptions, in place of a longjmp.
struct Codec {
  Codec(const std::filesystem::path& path, bool writes)
      : writes(writes),
        stream(OpenStream(path, writes ? "wbe" : "rbe")),
        png(writes ? png_create_write_struct(PNG_LIBPNG_VER_STRING, nullptr, FailToWrite,
                                             IgnoreWarning)
                   : png_create_read_struct(PNG_LIBPNG_VER_STRING, nullptr, RefuseDamaged,
                                            IgnoreWarning)),
        info(png_create_info_struct(png)) {
    if (info == nullptr) throw std::bad_alloc();
    png_init_io(png, stream.get());
  }
  Codec(const Codec&) = delete;
  ~Codec() {
    writes ? png_destroy_write_struct(&png, &info) : png_destroy_read_struct(&png, &info, nullptr);
  }

  static void RefuseDamaged(png_structp, png_const_charp) {
    throw Refusal("the PNG is damaged or truncated");
  }
  static void FailToWrite(png_structp, png_const_charp) {
    throw std::system_error(errno, std::generic_category(), "cannot write the PNG");
  }

  bool writes;
  Stream stream;
  png_structp png;
  png_infop info;
};

void ReadPixels(const Page& page, int sample, std::span<std::byte> plane) {
  const PageFormat& format = page.format;
  const Codec codec(page.path, false);
  png_read_info(codec.png, codec.info);
  png_set_packing(codec.png);
  png_set_swap(codec.png);
  png_set_interlace_handling(codec.png);
  png_read_update_info(codec.png, codec.info);
  HostBuffer<std::byte> pixels(format.samples > 1 ? std::ssize(plane) * format.samples : 0);
  auto* first = reinterpret_cast<png_bytep>(format.samples > 1 ? pixels.data() : plane.data());
  std::vector<png_bytep> rows(format.height);
  for (size_t y = 0; y < rows.size(); ++y) {
    rows[y] = first + y * png_get_rowbytes(codec.png, codec.info);
  }
  png_read_image(codec.png, rows.data());
  png_read_end(codec.png, nullptr);
  if (format.samples > 1) PickSample(pixels.data(), sample, format.samples, format.type, plane);
}

/// Grey of fewer than 8 bits has one too, in effect.
Palette PaletteOf(const Codec& codec) {
  Palette palette;
  png_colorp colours = nullptr;
  int count = 0;
  if (png_get_color_type(codec.png, codec.info) == PNG_COLOR_TYPE_PALETTE) {
    png_get_PLTE(codec.png, codec.info, &colours, &count);
    for (const png_color& c : std::span(colours, count))
      palette.push_back({c.red, c.green, c.blue});
  } else if (const int bits = png_get_bit_depth(codec.png, codec.info); bits < 8) {
    for (int value = 0; value < 1 << bits; ++value) {
      palette.emplace_back().fill(value * 255 / ((1 << bits) - 1));
    }
  }
  return palette;
}

Calibration ParseSpacing(std::string_view text) {
  const std::vector<double> lengths = ParseNumbers(text);
  const std::string_view unit = text.substr(text.rfind(' ') + 1);
  Calibration calibration{.unit = ParseLengthUnit(unit).value_or(LengthUnit()).nearest};
  for (size_t axis = 0; axis < std::min<size_t>(lengths.size(), 3); ++axis) {
    calibration.spacing_mm[axis] = InMillimetres(lengths[axis], unit);
  }
  return calibration;
}

std::string SpacingText(const Calibration& calibration) {
  std::string text;
  for (int axis = 0; axis < 3 && calibration.spacing_mm[axis] > 0; ++axis) {
    text += fmt::format("{} ", SpacingInUnit(calibration, axis));
  }
  return text.append(SymbolOf(calibration.unit));
}

}  // namespace

PagedFile ReadPngFile(const std::filesystem::path& path) {
  const Codec codec(path, false);
  png_read_info(codec.png, codec.info);
  const bool is_wide = png_get_bit_depth(codec.png, codec.info) == 16;
  Page page{.format = {png_get_image_width(codec.png, codec.info),
                       png_get_image_height(codec.png, codec.info),
                       is_wide ? VoxelType::kUint16 : VoxelType::kUint8,
                       png_get_channels(codec.png, codec.info),
                       (png_get_color_type(codec.png, codec.info) & PNG_COLOR_MASK_ALPHA) != 0},
            .read = ReadPixels,
            .path = path};
  if (Palette palette = PaletteOf(codec); !palette.empty()) {
    page.palette = std::make_shared<Palette>(std::move(palette));
  }
  PagedFile file{.pages = {page}};
  png_textp texts = nullptr;
  const int count = png_get_text(codec.png, codec.info, &texts, nullptr);
  for (const png_text& text : std::span(texts, count)) {
    if (std::strcmp(text.key, kSpacingKey) == 0) file.calibration = ParseSpacing(text.text);
    if (std::strcmp(text.key, kRemarksKey) == 0) file.remarks = text.text;
  }
  return file;
}

void WritePngFile(const std::filesystem::path& path, const PageFormat& format,
                  const Calibration& calibration, std::string remarks,
                  std::span<const std::byte> plane) {
  const Codec codec(path, true);
  png_set_IHDR(codec.png, codec.info, format.width, format.height, 8 * BytesPer(format.type),
               PNG_COLOR_TYPE_GRAY, PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_DEFAULT,
               PNG_FILTER_TYPE_DEFAULT);
  const auto add_text = [&](std::string key, std::string value) {
    const png_text text{PNG_TEXT_COMPRESSION_NONE, key.data(), value.data()};
    if (!value.empty()) png_set_text(codec.png, codec.info, &text, 1);
  };
  add_text(kSpacingKey, SpacingText(calibration));
  add_text(kRemarksKey, std::move(remarks));
  // After this filter labels are runs and scans are noise: looking for longer matches gains little.
  png_set_filter(codec.png, PNG_FILTER_TYPE_DEFAULT, PNG_FILTER_UP);
  png_set_compression_strategy(codec.png, Z_RLE);
  png_write_info(codec.png, codec.info);
  png_set_swap(codec.png);
  const size_t row_bytes = plane.size() / format.height;
  for (size_t at = 0; at < plane.size(); at += row_bytes) {
    png_write_row(codec.png, reinterpret_cast<png_const_bytep>(&plane[at]));
  }
  png_write_end(codec.png, nullptr);
  CheckErrno(std::fflush(codec.stream.get()), "write");
}

}  // namespace tomoseg::stacks
