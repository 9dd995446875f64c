#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <vector>

#include "base/file.h"

struct inflate_state;
struct isal_zstream;

namespace tomoseg {

enum class Compression { kNone, kGzip, kZlib };

/// The compression of the stream at `offset`, which is known to be one or the other.
Compression GzipOrZlib(const std::filesystem::path& path, int64_t offset);

/// Reads a file front to back from an offset, inflating as it goes. Throws a Refusal if the file
/// ends early or is damaged.
class ByteReader {
 public:
  ByteReader(const std::filesystem::path& path, int64_t offset, Compression compression);
  ~ByteReader();

  void Read(std::span<std::byte> bytes);
  void Skip(int64_t count);
  /// Goes on to the stream's checksum and verifies it.
  void Finish();

 private:
  size_t Inflate(std::span<std::byte> bytes);
  void StartMember();

  File file_;
  int64_t offset_;
  Compression compression_;
  std::unique_ptr<inflate_state> state_;
  std::vector<std::byte> input_;
};

/// Appends to a file, deflating as it goes.
class ByteWriter {
 public:
  /// `file` must outlive the writer.
  ByteWriter(const File& file, Compression compression);
  ~ByteWriter();

  void Write(std::span<const std::byte> bytes);
  void Finish();

 private:
  void Deflate(std::span<const std::byte> bytes, bool last);

  const File& file_;
  std::unique_ptr<isal_zstream> stream_;
  std::vector<uint8_t> workspace_;
  std::vector<uint8_t> output_;
};

}  // namespace tomoseg
