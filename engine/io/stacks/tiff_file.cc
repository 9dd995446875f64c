#include "engine/io/stacks/tiff_file.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "engine/io/byte_stream.h"
#include "engine/io/stacks/calibration.h"
#include "engine/io/stacks/tiff_directory.h"
#include "engine/io/stacks/tiff_handle.h"
#include "engine/io/stacks/tiff_pixels.h"

namespace tomoseg::stacks {
namespace {

/// The smallest that holds the samples.
VoxelType TypeOf(TIFF* tiff) {
  using enum VoxelType;
  const int bits = FieldOf<uint16_t>(tiff, TIFFTAG_BITSPERSAMPLE);
  const int kind = FieldOf<uint16_t>(tiff, TIFFTAG_SAMPLEFORMAT);
  if (kind == SAMPLEFORMAT_IEEEFP) {
    if (bits == 16 || bits == 32) return kFloat32;
    if (bits == 64) return kFloat64;
  } else if (kind <= SAMPLEFORMAT_VOID && bits > 0 && (bits <= 32 || bits == 64)) {
    const int size = bits <= 8 ? 0 : bits <= 16 ? 1 : bits <= 32 ? 2 : 3;
    return kind == SAMPLEFORMAT_INT ? std::array{kInt8, kInt16, kInt32, kInt64}[size]
                                    : std::array{kUint8, kUint16, kUint32, kUint64}[size];
  }
  throw Refusal(fmt::format("the TIFF's {}-bit samples are not plain integers or floats", bits));
}

bool HasAlpha(TIFF* tiff, int samples) {
  uint16_t extras = 0;
  const uint16_t* kinds = nullptr;
  TIFFGetField(tiff, TIFFTAG_EXTRASAMPLES, &extras, &kinds);
  return samples > 1 && extras == 1 && kinds[0] != EXTRASAMPLE_UNSPECIFIED;
}

void CheckDecodable(TIFF* tiff, const PageFormat& format) {
  constexpr double kMostBytes = 0x1p33;
  const auto compression = FieldOf<uint16_t>(tiff, TIFFTAG_COMPRESSION);
  if (TIFFIsCODECConfigured(compression) == 0 || compression == COMPRESSION_OJPEG) {
    throw Refusal(fmt::format(
        "the TIFF's compression (number {}) is not supported: save it with Deflate, LZW or none",
        compression));
  }
  if (FieldOf<uint16_t>(tiff, TIFFTAG_PHOTOMETRIC) == PHOTOMETRIC_YCBCR &&
      compression != COMPRESSION_JPEG) {
    throw Refusal("the TIFF's colours are YCbCr: save it as grey or RGB");
  }
  if (FieldOf<uint32_t>(tiff, TIFFTAG_IMAGEDEPTH) > 1) {
    throw Refusal("the TIFF has several slices in one page: save it with a page for each");
  }
  const int64_t width = std::max<int64_t>(format.width, FieldOf<uint32_t>(tiff, TIFFTAG_TILEWIDTH));
  const double bytes = 1.0 * width * format.height * format.samples * BytesPer(format.type);
  if (bytes == 0) RefuseDamagedTiff();
  if (bytes > kMostBytes) {
    throw Refusal(Refusal::Kind::kTooLarge,
                  fmt::format("a page of {} is more than 8 GiB", ToString(format)));
  }
}

/// Checks that the file has all of the page's strips or tiles, and returns Page::plain_offset.
std::optional<int64_t> SurveyBlocks(TIFF* tiff, const PageFormat& format, uint64_t file_bytes) {
  const bool tiled = TIFFIsTiled(tiff) != 0;
  const uint32_t blocks = tiled ? TIFFNumberOfTiles(tiff) : TIFFNumberOfStrips(tiff);
  const uint64_t first = TIFFGetStrileOffset(tiff, 0);
  uint64_t end = first;
  bool in_a_row = true;
  for (uint32_t block = 0; block < blocks; ++block) {
    const uint64_t offset = TIFFGetStrileOffset(tiff, block);
    const uint64_t bytes = TIFFGetStrileByteCount(tiff, block);
    if (offset == 0 || bytes == 0) RefuseDamagedTiff();
    if (offset > file_bytes || bytes > file_bytes - offset) RefuseTruncated();
    in_a_row &= offset == end;
    end = offset + bytes;
  }
  const bool plain = !tiled && in_a_row &&
                     std::cmp_equal(end - first, format.PlaneBytes() * format.samples) &&
                     FieldOf<uint16_t>(tiff, TIFFTAG_COMPRESSION) == COMPRESSION_NONE &&
                     FieldOf<uint16_t>(tiff, TIFFTAG_FILLORDER) == FILLORDER_MSB2LSB &&
                     FieldOf<uint16_t>(tiff, TIFFTAG_BITSPERSAMPLE) == 8 * BytesPer(format.type);
  return plain ? std::optional<int64_t>(first) : std::nullopt;
}

Page CurrentPage(TIFF* tiff, const std::filesystem::path& path, int64_t file_bytes) {
  const int samples = FieldOf<uint16_t>(tiff, TIFFTAG_SAMPLESPERPIXEL);
  const PageFormat format{FieldOf<uint32_t>(tiff, TIFFTAG_IMAGEWIDTH),
                          FieldOf<uint32_t>(tiff, TIFFTAG_IMAGELENGTH), TypeOf(tiff), samples,
                          HasAlpha(tiff, samples)};
  CheckDecodable(tiff, format);
  const auto subfile = FieldOf<uint32_t>(tiff, TIFFTAG_SUBFILETYPE);
  return {.format = format,
          .read = ReadTiffPixels,
          .path = path,
          .directory = static_cast<int64_t>(TIFFCurrentDirOffset(tiff)),
          .plain_offset = SurveyBlocks(tiff, format, file_bytes),
          .big_endian = TIFFIsBigEndian(tiff) != 0,
          .planar = FieldOf<uint16_t>(tiff, TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE,
          .auxiliary = (subfile & (FILETYPE_REDUCEDIMAGE | FILETYPE_MASK)) != 0};
}

/// From all reds, then all greens, then all blues, in 16 bits or, as some programs have it, in 8.
Palette PaletteOf(const std::vector<uint64_t>& map) {
  Palette palette(std::min<size_t>(map.size() / 3, kLabelCount));
  const int shift = std::ranges::any_of(map, [](uint64_t value) { return value > 255; }) ? 8 : 0;
  for (size_t at = 0; at < 3 * palette.size(); ++at) {
    palette[at % palette.size()][at / palette.size()] = map[at] >> shift;
  }
  return palette;
}

/// Takes the image's Info, as far as it is ASCII, and the LUT of an image with one channel.
void ReadImageJBlocks(const TiffDirectory& directory, PagedFile& file) {
  const std::vector<std::string> values = directory.Values(kImageJBlocksTag);
  std::vector<std::string_view> blocks;
  std::string_view rest = values.empty() ? std::string_view() : values[0];
  for (const uint64_t length : directory.Numbers(kImageJLengthsTag)) {
    blocks.push_back(rest.substr(0, length));
    rest.remove_prefix(blocks.back().size());
  }
  if (blocks.empty() || directory.Decode(blocks[0].substr(0, 4)) != kImageJMagic) return;
  for (size_t at = 4, block = 1; at + 8 <= blocks[0].size() && block < blocks.size(); at += 8) {
    const uint64_t kind = directory.Decode(blocks[0].substr(at, 4));
    const uint64_t count = directory.Decode(blocks[0].substr(at + 4, 4));
    const std::string_view bytes = blocks[block];
    block += count;
    if (count != 1) continue;
    for (size_t letter = 0; kind == kImageJInfo && letter < bytes.size(); letter += 2) {
      file.remarks += static_cast<char>(std::min(directory.Decode(bytes.substr(letter, 2)), 127UL));
    }
    if (kind == kImageJLuts && bytes.size() == size_t{3} * 256 && !file.pages[0].palette) {
      const auto* map = reinterpret_cast<const uint8_t*>(bytes.data());
      file.pages[0].palette = std::make_shared<Palette>(PaletteOf({map, map + bytes.size()}));
    }
  }
}

void ReadMetadata(TIFF* tiff, const TiffDirectory& directory, PagedFile& file) {
  // These tell the axes in tags of their own, without which we would misread them.
  constexpr uint16_t kLsmTag = 34412;
  constexpr uint16_t kStkPlanesTag = 33629;
  if (directory.Count(kLsmTag) > 0 || directory.Count(kStkPlanesTag) > 1) {
    throw Refusal("it is a Zeiss LSM or MetaMorph STK file: save it from Fiji as TIFF");
  }
  for (const std::string& text : directory.Values(TIFFTAG_IMAGEDESCRIPTION)) {
    file.descriptions.push_back(text.substr(0, text.find('\0')));
  }
  ReadImageJBlocks(directory, file);
  for (int axis = 0; axis < 2; ++axis) {
    const uint16_t tag = axis == 0 ? TIFFTAG_XRESOLUTION : TIFFTAG_YRESOLUTION;
    const std::vector<std::string> values = directory.Values(tag);
    if (values.empty() || values[0].size() != 8) continue;
    const double units = directory.Decode(values[0].substr(4));
    if (units > 0) file.pixels_per_unit[axis] = directory.Decode(values[0].substr(0, 4)) / units;
  }
  const auto unit = FieldOf<uint16_t>(tiff, TIFFTAG_RESOLUTIONUNIT);
  file.has_resolution_unit = unit != RESUNIT_NONE && file.pixels_per_unit[0] > 0;
  if (file.has_resolution_unit) {
    file.calibration = FromResolution(file.pixels_per_unit, unit == RESUNIT_INCH ? "inch" : "cm");
  }
}

}  // namespace

bool IsTiff(std::string_view start) {
  using std::string_view_literals::operator""sv;
  return std::ranges::count(std::array{"II*\0"sv, "MM\0*"sv, "II+\0"sv, "MM\0+"sv},
                            start.substr(0, 4)) > 0;
}

PagedFile ReadTiffFile(const std::filesystem::path& path) {
  const File stored(path);
  const int64_t file_bytes = stored.Size();
  const TiffHandle handle = OpenTiffHandle(stored, "rmc");
  TIFF* tiff = handle.get();
  if (tiff == nullptr) RefuseDamagedTiff();
  PagedFile file;
  std::shared_ptr<const Palette> last_palette;
  while (true) {
    Page& page = file.pages.emplace_back(CurrentPage(tiff, path, file_bytes));
    CheckPageCount(file.pages.size());
    const TiffDirectory directory(stored, page.directory, TIFFIsBigTIFF(tiff) != 0,
                                  page.big_endian);
    if (Palette palette = PaletteOf(directory.Numbers(TIFFTAG_COLORMAP)); !palette.empty()) {
      if (!last_palette || palette != *last_palette) {
        last_palette = std::make_shared<Palette>(std::move(palette));
      }
      page.palette = last_palette;
    }
    if (file.pages.size() == 1) ReadMetadata(tiff, directory, file);
    if (TIFFLastDirectory(tiff) != 0) return file;
    if (TIFFReadDirectory(tiff) == 0) RefuseDamagedTiff();
  }
}

}  // namespace tomoseg::stacks
