#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "base/file.h"

struct inflate_state;
struct isal_zstream;

namespace tomoseg {

enum class Compression { kNone, kGzip, kZlib };

/// The compression of the stream at `offset`, which is known to be one or the other.
Compression GzipOrZlib(const std::filesystem::path& path, int64_t offset);

inline bool IsGzip(std::string_view start) { return start.starts_with("\x1f\x8b"); }

/// That of a file which is gzipped as a whole or not at all.
Compression GzipOrNone(const std::filesystem::path& path);

[[noreturn]] void RefuseTruncated();

/// Whether `stream` is sound zlib data of exactly the length of `bytes`, which it then fills.
bool InflateWhole(std::span<const std::byte> stream, std::span<std::byte> bytes);

/// Bytes that are decoded front to back. Throws a Refusal if they end early or are damaged.
class ByteSource {
 public:
  virtual ~ByteSource() = default;

  virtual void Read(std::span<std::byte> bytes) = 0;
  virtual void Skip(int64_t count);
  /// Verifies what can be verified after the last byte, such as a checksum.
  virtual void Finish() {}
};

/// Reads a file from an offset, inflating as it goes.
class ByteReader final : public ByteSource {
 public:
  ByteReader(const std::filesystem::path& path, int64_t offset, Compression compression);
  ~ByteReader() override;

  void Read(std::span<std::byte> bytes) override;
  void Skip(int64_t count) override;
  void Finish() override;
  /// Returns the number of bytes read, which is short only at the end of the file.
  size_t ReadUpTo(std::span<std::byte> bytes);

 private:
  size_t Inflate(std::span<std::byte> bytes);
  void StartMember();

  File file_;
  int64_t offset_;
  Compression compression_;
  std::unique_ptr<inflate_state> state_;
  std::vector<std::byte> input_;
};

/// Makes writing there faster, where the file system can. Deleting the file then takes longer.
void SetSpaceAside(const File& file, int64_t offset, int64_t bytes);

/// Appends to a file or to anything else, deflating as it goes.
class ByteWriter {
 public:
  using Sink = std::function<void(std::span<const std::byte>)>;

  /// `file` must outlive the writer.
  ByteWriter(const File& file, Compression compression);
  ByteWriter(Sink sink, Compression compression);
  ~ByteWriter();

  void Write(std::span<const std::byte> bytes);
  void Finish();

 private:
  void Deflate(std::span<const std::byte> bytes, bool last);

  Sink sink_;
  std::unique_ptr<isal_zstream> stream_;
  std::vector<uint8_t> workspace_;
  std::vector<uint8_t> output_;
};

}  // namespace tomoseg
