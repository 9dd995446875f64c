#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

class DcmFileFormat;
class DcmItem;
class DcmPixelData;
class DcmPixelItem;
class DcmTagKey;

namespace tomoseg::dicom {

/// Silences DCMTK's log, which quotes values from files, and sets its parser up. Call it before any
/// other use of DCMTK; further calls do nothing.
void SetUpDcmtk();

/// Refuses a slice whose file cannot be trusted.
[[noreturn]] void RefuseDamaged();

/// A borrowed dataset or sequence item. One that is absent has no attributes.
class Attributes {
 public:
  explicit Attributes(DcmItem* item = nullptr) : item_(item) {}

  /// Whether the attribute is present and not empty.
  bool Has(const DcmTagKey& tag) const;
  /// All values, joined by backslashes, in the file's character set.
  std::string Text(const DcmTagKey& tag) const;
  /// As Text, but with the spaces next to a backslash, whose byte may be part of a character.
  std::string Verbatim(const DcmTagKey& tag) const;
  /// As Text, in UTF-8. What cannot be converted, and control characters, become '?'.
  std::string Utf8(const DcmTagKey& tag) const;
  /// Nothing if that value is absent, and NaN if it is no finite number.
  std::optional<double> Number(const DcmTagKey& tag, int index = 0) const;
  /// The value of an attribute of bytes, which lasts as long as the file.
  std::span<const std::byte> Bytes(const DcmTagKey& tag) const;
  Attributes FirstItem(const DcmTagKey& sequence) const;
  std::vector<Attributes> Items(const DcmTagKey& sequence) const;
  /// Whether the parser got beyond `tag`, so that its value is whole even if the file is not.
  bool GoesBeyond(const DcmTagKey& tag) const;

 private:
  DcmItem* item_;
};

/// A parsed file whose pixels stay on disk until they are asked for. Not thread-safe.
class DicomFile {
 public:
  /// Keeps what it could parse of a damaged file.
  explicit DicomFile(const std::filesystem::path& path);
  ~DicomFile();

  bool is_whole() const { return is_whole_; }
  Attributes meta() const;
  Attributes dataset() const;
  bool has_pixels() const { return pixels_ != nullptr; }

  /// Finds where each frame lies, and refuses pixel data that does not hold `frames` of them.
  /// `frame_bytes` is the size of one frame if they are stored uncompressed, and else nothing.
  void LocateFrames(int64_t frames, std::optional<int64_t> frame_bytes);
  /// A located frame as it is stored: a codestream, or little-endian samples.
  std::vector<std::byte> ReadFrame(int64_t index);
  /// The size and a part of located pixel data that is not compressed.
  int64_t pixel_bytes() const;
  std::vector<std::byte> ReadBytes(int64_t offset, int64_t count);

 private:
  std::unique_ptr<DcmFileFormat> file_;
  bool is_whole_ = false;
  DcmPixelData* pixels_ = nullptr;
  std::optional<int64_t> frame_bytes_;
  std::vector<std::vector<DcmPixelItem*>> fragments_by_frame_;
};

}  // namespace tomoseg::dicom
