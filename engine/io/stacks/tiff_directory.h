#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/file.h"

namespace tomoseg::stacks {

/// A directory's entries as the file has them. libtiff drops, with a warning at most, a value that
/// is cut off, a second description, and the colour map that ImageJ gives a 16-bit image.
class TiffDirectory {
 public:
  /// `file` must outlive this. Here and below, throws a Refusal if the file ends too soon.
  TiffDirectory(const File& file, int64_t offset, bool big_tiff, bool big_endian);

  /// The bytes of each entry with this tag.
  std::vector<std::string> Values(uint16_t tag) const;
  /// The unsigned numbers of the first; none if there is none.
  std::vector<uint64_t> Numbers(uint16_t tag) const;
  /// How many values the first has.
  uint64_t Count(uint16_t tag) const;

  /// An unsigned number in the file's byte order.
  uint64_t Decode(std::string_view bytes) const;

 private:
  struct Entry {
    uint16_t tag;
    uint64_t value_bytes;
    uint64_t count;
    /// The values if they fit, or else their offset.
    std::string field;
  };

  const Entry* Find(uint16_t tag) const;
  std::string BytesOf(const Entry& entry) const;
  std::string Read(uint64_t offset, uint64_t bytes) const;

  const File& file_;
  uint64_t file_bytes_;
  bool big_endian_;
  std::vector<Entry> entries_;
};

}  // namespace tomoseg::stacks
