#pragma once

#include "engine/io/formats.h"
#include "engine/io/stacks/page.h"
#include "engine/io/stacks/tiff_handle.h"

namespace tomoseg::stacks {

/// All about a TIFF but its pixels.
struct TiffPlan {
  enum class Layout {
    /// Each page is followed by its directory.
    kCompressed,
    /// All directories and then all pixels: ImageJ takes plain pages to follow one another.
    kPlain,
    /// The same with only the first directory, which is how ImageJ gets past 4 GB.
    kOneDirectory,
  };

  PageFormat format;
  int64_t pages = 1;
  Layout layout = Layout::kPlain;
  bool big_tiff = false;
  Calibration calibration;
  std::string description;
  /// ImageJ shows it as the image's Info, and keeps it when it saves. In ASCII.
  std::string remarks;
  /// Empty, or 256 colours for 8-bit pages. The pages still count as grey, so ImageJ shows the
  /// colours while other readers get the values.
  Palette palette;

  /// At least those of all that is not pixels, with a strip to a page. A multiple of 16.
  int64_t MetadataBytes() const;
};

/// libtiff writes the directories. We write the pixels, which it could not lay out as ImageJ needs
/// them, and would compress several times more slowly.
class TiffWriter final : public FormatWriter {
 public:
  TiffWriter(const std::filesystem::path& path, TiffPlan plan);

  void Write(std::span<const std::byte> planes) override;
  void Finish() override { tiff_.reset(); }

 private:
  struct Strip {
    int64_t offset;
    int64_t bytes;
  };

  void WriteCompressed(std::span<const std::byte> plane);
  /// That of the next page.
  void WriteDirectory(const std::vector<Strip>& strips);
  void SetTags();
  void SetRemarks();
  int64_t RowsPerStrip() const;

  TiffPlan plan_;
  File file_;
  TiffHandle tiff_;
  int64_t next_page_ = 0;
  /// Of plain pixels.
  int64_t next_offset_ = 0;
};

}  // namespace tomoseg::stacks
