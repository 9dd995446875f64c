#pragma once

// The syntax of the text with which an AmiraMesh or Avizo file starts.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace tomoseg::amira {

/// A name with a value, or with a block of further parameters.
struct Parameter {
  std::string name;
  /// Without quotes; several values are parted by spaces.
  std::string value;
  bool is_block = false;
  std::vector<Parameter> children;

  /// The first child of that name, in any case; an empty parameter if there is none.
  const Parameter& operator[](std::string_view child) const;
};

/// As declared by `Lattice { float[3] Data } @1(HxZip,2722)`.
struct Stream {
  std::string location;
  std::string type;
  int64_t components = 1;
  std::string name;
  /// Empty if the data is not compressed.
  std::string codec;
  int64_t encoded_bytes = 0;
};

struct Preamble {
  enum class Encoding { kAscii, kBigEndian, kLittleEndian };

  Encoding encoding = Encoding::kAscii;
  /// Empty if the file defines none.
  std::vector<int64_t> lattice;
  Parameter parameters;
  /// The stream whose data comes first, at `data_offset`.
  Stream first;
  size_t data_offset = 0;
  size_t stream_count = 0;
};

/// `file` is all of it. Throws a Refusal if the header is damaged.
Preamble ParsePreamble(std::string_view file);

}  // namespace tomoseg::amira
