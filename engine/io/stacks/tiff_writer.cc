#include "engine/io/stacks/tiff_writer.h"

#include <algorithm>
#include <system_error>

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

/// libtiff changes what it is given only to predict or to swap bytes, and we ask for neither.
void* Mutable(std::span<const std::byte> bytes) { return const_cast<std::byte*>(bytes.data()); }

}  // namespace

TiffWriter::TiffWriter(const std::filesystem::path& path, TiffPlan plan)
    : plan_(std::move(plan)),
      file_(File::Create(path)),
      tiff_(OpenTiffHandle(file_, plan_.big_tiff ? "w8c" : "wc")) {
  Check(tiff_ != nullptr);
  if (plan_.layout == Layout::kCompressed) return;
  for (int64_t page = 0; page < (plan_.layout == Layout::kPlain ? plan_.pages : 1); ++page) {
    SetTags(page);
    Check(TIFFDeferStrileArrayWriting(tiff_.get()) != 0 &&
          TIFFWriteCheck(tiff_.get(), 0, "") != 0 && TIFFWriteDirectory(tiff_.get()) != 0);
  }
}

void TiffWriter::Write(std::span<const std::byte> planes) {
  const size_t plane_bytes = plan_.format.PlaneBytes();
  for (size_t at = 0; at < planes.size(); at += plane_bytes, ++next_page_) {
    const std::span plane = planes.subspan(at, plane_bytes);
    plan_.layout == Layout::kCompressed ? WriteCompressed(plane) : WritePlain(plane);
  }
}

void TiffWriter::WriteCompressed(std::span<const std::byte> plane) {
  SetTags(next_page_);
  const size_t strip_bytes = plane.size() / plan_.format.height * RowsPerStrip();
  for (size_t at = 0; at < plane.size(); at += strip_bytes) {
    const std::span strip = plane.subspan(at, std::min(strip_bytes, plane.size() - at));
    Check(TIFFWriteEncodedStrip(tiff_.get(), at / strip_bytes, Mutable(strip), strip.size()) >= 0);
  }
  Check(TIFFWriteDirectory(tiff_.get()) != 0);
}

void TiffWriter::WritePlain(std::span<const std::byte> plane) {
  if (next_page_ > 0 && plan_.layout == Layout::kOneDirectory) return file_.Append(plane);
  TIFF* tiff = tiff_.get();
  Check((next_page_ == 0 ? TIFFSetDirectory(tiff, 0) : TIFFReadDirectory(tiff)) != 0);
  Check(TIFFWriteRawStrip(tiff, 0, Mutable(plane), plane.size()) >= 0 &&
        TIFFForceStrileArrayWriting(tiff) != 0);
}

int64_t TiffWriter::RowsPerStrip() const {
  constexpr int64_t kStripBytes = int64_t{1} << 18;
  const PageFormat& format = plan_.format;
  if (plan_.layout != Layout::kCompressed) return format.height;
  return std::clamp<int64_t>(kStripBytes / (format.width * BytesPer(format.type)), 1,
                             format.height);
}

void TiffWriter::SetTags(int64_t page) {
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
  if (plan_.layout == Layout::kCompressed) {
    set(TIFFTAG_COMPRESSION, COMPRESSION_ADOBE_DEFLATE);
    set(TIFFTAG_ZIPQUALITY, 1);
  }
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
  if (page > 0) return;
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
