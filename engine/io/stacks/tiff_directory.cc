#include "engine/io/stacks/tiff_directory.h"

#include <tiffio.h>

#include <algorithm>

#include "base/error.h"
#include "engine/io/byte_stream.h"

namespace tomoseg::stacks {

TiffDirectory::TiffDirectory(const File& file, int64_t offset, bool big_tiff, bool big_endian)
    : file_(file), file_bytes_(file.Size()), big_endian_(big_endian) {
  const size_t count_bytes = big_tiff ? 8 : 2;
  const size_t word = big_tiff ? 8 : 4;
  const size_t entry_bytes = 4 + 2 * word;
  const auto count = static_cast<uint16_t>(Decode(Read(offset, count_bytes)));
  // With the link to the next directory: libtiff takes a missing one for the last.
  const std::string table = Read(offset + count_bytes, count * entry_bytes + word);
  for (size_t index = 0; index < count; ++index) {
    const std::string_view entry = std::string_view(table).substr(index * entry_bytes, entry_bytes);
    const uint64_t type = Decode(entry.substr(2, 2));
    const int value_bytes = type <= TIFF_IFD8 ? TIFFDataWidth(static_cast<TIFFDataType>(type)) : 0;
    if (value_bytes == 0) continue;
    entries_.push_back({static_cast<uint16_t>(Decode(entry.substr(0, 2))),
                        static_cast<uint64_t>(value_bytes), Decode(entry.substr(4, word)),
                        std::string(entry.substr(4 + word))});
  }
}

std::vector<std::string> TiffDirectory::Values(uint16_t tag) const {
  constexpr size_t kMostRepeats = 4;
  std::vector<std::string> values;
  for (const Entry& entry : entries_) {
    if (entry.tag == tag && values.size() < kMostRepeats) values.push_back(BytesOf(entry));
  }
  return values;
}

std::vector<uint64_t> TiffDirectory::Numbers(uint16_t tag) const {
  const Entry* entry = Find(tag);
  if (entry == nullptr) return {};
  const std::string bytes = BytesOf(*entry);
  std::vector<uint64_t> numbers;
  for (size_t at = 0; at < bytes.size(); at += entry->value_bytes) {
    numbers.push_back(Decode(std::string_view(bytes).substr(at, entry->value_bytes)));
  }
  return numbers;
}

uint64_t TiffDirectory::Count(uint16_t tag) const {
  const Entry* entry = Find(tag);
  return entry != nullptr ? entry->count : 0;
}

uint64_t TiffDirectory::Decode(std::string_view bytes) const {
  uint64_t number = 0;
  for (size_t at = 0; at < bytes.size(); ++at) {
    number = number << 8 | static_cast<uint8_t>(bytes[big_endian_ ? at : bytes.size() - 1 - at]);
  }
  return number;
}

const TiffDirectory::Entry* TiffDirectory::Find(uint16_t tag) const {
  const auto found = std::ranges::find(entries_, tag, &Entry::tag);
  return found != entries_.end() ? &*found : nullptr;
}

std::string TiffDirectory::BytesOf(const Entry& entry) const {
  constexpr uint64_t kMostBytes = uint64_t{256} << 20;
  if (entry.count > file_bytes_) RefuseTruncated();
  const uint64_t bytes = entry.count * entry.value_bytes;
  if (bytes > kMostBytes) {
    throw Refusal(Refusal::Kind::kTooLarge, "the TIFF has a tag of more than 256 MiB");
  }
  return bytes <= entry.field.size() ? entry.field.substr(0, bytes)
                                     : Read(Decode(entry.field), bytes);
}

std::string TiffDirectory::Read(uint64_t offset, uint64_t bytes) const {
  if (offset > file_bytes_ || bytes > file_bytes_ - offset) RefuseTruncated();
  std::string text(bytes, '\0');
  file_.ReadAt(offset, std::as_writable_bytes(std::span(text)));
  return text;
}

}  // namespace tomoseg::stacks
