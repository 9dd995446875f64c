#include "engine/io/stacks/tiff_writer.h"

#include <algorithm>
#include <stdexcept>
#include <system_error>

#include "engine/io/byte_stream.h"
#include "engine/io/stacks/calibration.h"
#include "engine/io/stacks/tiff_file.h"

namespace tomoseg::stacks {
namespace {

using Layout = TiffPlan::Layout;

void Check(bool succeeded) {
  if (!succeeded) throw std::system_error(errno, std::generic_category(), "cannot write the TIFF");
}

int SampleFormatOf(VoxelType type) {
  return VisitVoxelType(type, []<typename T>(T) {
    if (std::is_floating_point_v<T>) return SAMPLEFORMAT_IEEEFP;
    return std::is_signed_v<T> ? SAMPLEFORMAT_INT : SAMPLEFORMAT_UINT;
  });
}

}  // namespace

int64_t TiffPlan::MetadataBytes() const {
  constexpr int64_t kDirectoryBytes = 384;
  const int64_t directories = layout == Layout::kOneDirectory ? 1 : pages;
  const int64_t each = kDirectoryBytes + std::ssize(palette) * 6;
  return (directories * each + std::ssize(description) + 2 * std::ssize(remarks) + 15) / 16 * 16;
}

TiffWriter::TiffWriter(const std::filesystem::path& path, TiffPlan plan)
    : plan_(std::move(plan)),
      file_(File::Create(path)),
      tiff_(OpenTiffHandle(file_, plan_.big_tiff ? "w8" : "w")) {
  Check(tiff_ != nullptr);
  if (plan_.layout == Layout::kCompressed) return;
  const int64_t plane_bytes = plan_.format.PlaneBytes();
  next_offset_ = plan_.MetadataBytes();
  while (next_page_ < (plan_.layout == Layout::kPlain ? plan_.pages : 1)) {
    WriteDirectory({{next_offset_ + next_page_ * plane_bytes, plane_bytes}});
  }
  if (file_.Size() > next_offset_) throw std::logic_error("the directories overlap the pixels");
  // A lone page is most likely a slice for a zip, and soon deleted.
  if (plan_.pages > 1) SetSpaceAside(file_, next_offset_, plan_.pages * plane_bytes);
}

void TiffWriter::Write(std::span<const std::byte> planes) {
  if (plan_.layout != Layout::kCompressed) {
    file_.WriteAt(std::exchange(next_offset_, next_offset_ + std::ssize(planes)), planes);
    return;
  }
  const size_t plane_bytes = plan_.format.PlaneBytes();
  for (size_t at = 0; at < planes.size(); at += plane_bytes) {
    WriteCompressed(planes.subspan(at, plane_bytes));
  }
}

void TiffWriter::WriteCompressed(std::span<const std::byte> plane) {
  const size_t strip_bytes = plane.size() / plan_.format.height * RowsPerStrip();
  std::vector<Strip> strips;
  for (size_t at = 0; at < plane.size(); at += strip_bytes) {
    const int64_t offset = file_.Size();
    ByteWriter stream(file_, Compression::kZlib);
    stream.Write(plane.subspan(at, std::min(strip_bytes, plane.size() - at)));
    stream.Finish();
    strips.push_back({offset, file_.Size() - offset});
  }
  WriteDirectory(strips);
}

void TiffWriter::WriteDirectory(const std::vector<Strip>& strips) {
  TIFF* tiff = tiff_.get();
  SetTags();
  // These two tags cannot be set, but libtiff writes what its arrays for them hold.
  uint64_t* offsets = nullptr;
  uint64_t* lengths = nullptr;
  Check(TIFFSetupStrips(tiff) != 0 && TIFFNumberOfStrips(tiff) == strips.size() &&
        TIFFGetField(tiff, TIFFTAG_STRIPOFFSETS, &offsets) != 0 &&
        TIFFGetField(tiff, TIFFTAG_STRIPBYTECOUNTS, &lengths) != 0);
  std::ranges::transform(strips, offsets, &Strip::offset);
  std::ranges::transform(strips, lengths, &Strip::bytes);
  Check(TIFFWriteDirectory(tiff) != 0);
  ++next_page_;
}

int64_t TiffWriter::RowsPerStrip() const {
  constexpr int64_t kStripBytes = int64_t{1} << 20;
  const PageFormat& format = plan_.format;
  if (plan_.layout != Layout::kCompressed) return format.height;
  return std::clamp<int64_t>(kStripBytes / (format.width * BytesPer(format.type)), 1,
                             format.height);
}

void TiffWriter::SetTags() {
  const auto set = [&](uint32_t tag, auto... values) {
    Check(TIFFSetField(tiff_.get(), tag, values...) != 0);
  };
  set(TIFFTAG_IMAGEWIDTH, static_cast<uint32_t>(plan_.format.width));
  set(TIFFTAG_IMAGELENGTH, static_cast<uint32_t>(plan_.format.height));
  set(TIFFTAG_ROWSPERSTRIP, static_cast<uint32_t>(RowsPerStrip()));
  set(TIFFTAG_BITSPERSAMPLE, static_cast<int>(8 * BytesPer(plan_.format.type)));
  set(TIFFTAG_SAMPLEFORMAT, SampleFormatOf(plan_.format.type));
  set(TIFFTAG_SAMPLESPERPIXEL, 1);
  set(TIFFTAG_PLANARCONFIG, PLANARCONFIG_CONTIG);
  set(TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISBLACK);
  if (plan_.layout == Layout::kCompressed) set(TIFFTAG_COMPRESSION, COMPRESSION_ADOBE_DEFLATE);
  if (plan_.calibration.spacing_mm.x > 0) {
    set(TIFFTAG_RESOLUTIONUNIT, RESUNIT_NONE);
    set(TIFFTAG_XRESOLUTION, 1 / SpacingInUnit(plan_.calibration, 0));
    set(TIFFTAG_YRESOLUTION, 1 / SpacingInUnit(plan_.calibration, 1));
  }
  if (!plan_.palette.empty()) {
    std::array<std::array<uint16_t, 256>, 3> map{};
    for (size_t value = 0; value < map[0].size(); ++value) {
      for (int part = 0; part < 3; ++part) map[part][value] = plan_.palette[value][part] * 257;
    }
    set(TIFFTAG_COLORMAP, map[0].data(), map[1].data(), map[2].data());
  }
  if (next_page_ > 0) return;
  set(TIFFTAG_IMAGEDESCRIPTION, plan_.description.c_str());
  if (!plan_.remarks.empty()) SetRemarks();
}

void TiffWriter::SetRemarks() {
  static std::string name = "ImageJ";
  const std::array<TIFFFieldInfo, 2> fields = {{{kImageJLengthsTag, TIFF_VARIABLE2, TIFF_VARIABLE2,
                                                 TIFF_LONG, FIELD_CUSTOM, 1, 1, name.data()},
                                                {kImageJBlocksTag, TIFF_VARIABLE2, TIFF_VARIABLE2,
                                                 TIFF_BYTE, FIELD_CUSTOM, 1, 1, name.data()}}};
  const std::array<uint32_t, 3> header = {kImageJMagic, kImageJInfo, 1};
  std::string blocks(reinterpret_cast<const char*>(header.data()), sizeof(header));
  for (const char letter : plan_.remarks) blocks += {letter, '\0'};  // UTF-16.
  const std::array<uint32_t, 2> lengths = {sizeof(header),
                                           static_cast<uint32_t>(blocks.size() - sizeof(header))};
  TIFF* tiff = tiff_.get();
  Check(TIFFMergeFieldInfo(tiff, fields.data(), fields.size()) == 0 &&
        TIFFSetField(tiff, kImageJLengthsTag, uint32_t{2}, lengths.data()) != 0 &&
        TIFFSetField(tiff, kImageJBlocksTag, static_cast<uint32_t>(blocks.size()), blocks.data()) !=
            0);
}

}  // namespace tomoseg::stacks
