#include "engine/io/amira_codecs.h"

#include <algorithm>
#include <charconv>
#include <cstring>

#include "base/error.h"
#include "engine/io/text.h"

namespace tomoseg::amira {
namespace {

constexpr size_t kLongestRun = 127;
constexpr size_t kLiteralFlag = 128;

class RunDecoder final : public ByteSource {
 public:
  RunDecoder(const std::filesystem::path& path, size_t offset, size_t encoded_bytes) : file_(path) {
    if (encoded_bytes > file_.bytes().size() - offset) RefuseTruncated();
    unread_ = file_.bytes().subspan(offset, encoded_bytes);
  }

  void Read(std::span<std::byte> bytes) override {
    while (!bytes.empty()) {
      if (left_in_run_ == 0) StartRun();
      const size_t count = std::min(left_in_run_, bytes.size());
      if (is_literal_) {
        std::memcpy(bytes.data(), Take(count), count);
      } else {
        std::fill_n(bytes.data(), count, repeated_);
      }
      left_in_run_ -= count;
      bytes = bytes.subspan(count);
    }
  }

  /// The encoding has no checksum, but damage seldom leaves the length right. Some writers add a
  /// byte or two.
  void Finish() override {
    if (left_in_run_ > 0 || unread_.size() > 2) RefuseDamaged();
  }

 private:
  [[noreturn]] static void RefuseDamaged() {
    throw Refusal("the file is damaged: its compressed data does not fill the lattice exactly");
  }

  const std::byte* Take(size_t count) {
    if (count > unread_.size()) RefuseDamaged();
    return std::exchange(unread_, unread_.subspan(count)).data();
  }

  void StartRun() {
    const auto control = std::to_integer<size_t>(*Take(1));
    is_literal_ = control >= kLiteralFlag;
    left_in_run_ = control % kLiteralFlag;
    if (!is_literal_) repeated_ = *Take(1);
  }

  MappedFile file_;
  std::span<const std::byte> unread_;
  size_t left_in_run_ = 0;
  bool is_literal_ = false;
  std::byte repeated_{};
};

template <typename T>
class TextDecoder final : public ByteSource {
 public:
  TextDecoder(const std::filesystem::path& path, size_t offset)
      : file_(path), unread_(file_.text().substr(offset)) {}

  void Read(std::span<std::byte> bytes) override {
    for (T& value : std::span(reinterpret_cast<T*>(bytes.data()), bytes.size() / sizeof(T))) {
      const size_t begin = unread_.find_first_not_of(kWhiteSpace);
      if (begin == std::string_view::npos) RefuseTruncated();
      const auto [end, error] = std::from_chars(unread_.begin() + begin, unread_.end(), value);
      unread_ = {end, unread_.end()};
      if (error != std::errc() ||
          (!unread_.empty() && kWhiteSpace.find(unread_[0]) == std::string_view::npos)) {
        throw Refusal("the file is damaged: a voxel is not a number of the declared type");
      }
    }
  }

 private:
  MappedFile file_;
  std::string_view unread_;
};

/// The number of bytes at the start of `bytes` that are equal, up to kLongestRun.
size_t RunLength(std::span<const std::byte> bytes) {
  const size_t most = std::min(bytes.size(), kLongestRun);
  const uint64_t eight = std::to_integer<uint64_t>(bytes[0]) * 0x0101010101010101;
  size_t length = 1;
  while (length + 8 <= most && std::memcmp(&bytes[length], &eight, 8) == 0) length += 8;
  while (length < most && bytes[length] == bytes[0]) ++length;
  return length;
}

/// The number of bytes before the first three that are equal, up to kLongestRun.
size_t LiteralLength(std::span<const std::byte> bytes) {
  const size_t most = std::min(bytes.size(), kLongestRun);
  for (size_t at = 1; at < most && at + 2 < bytes.size(); ++at) {
    if (bytes[at] == bytes[at + 1] && bytes[at] == bytes[at + 2]) return at;
  }
  return most;
}

}  // namespace

std::unique_ptr<ByteSource> DecodeRuns(const std::filesystem::path& path, size_t offset,
                                       size_t encoded_bytes) {
  return std::make_unique<RunDecoder>(path, offset, encoded_bytes);
}

std::span<const std::byte> EncodeRuns(std::span<const std::byte> bytes,
                                      std::vector<std::byte>& buffer) {
  buffer.resize(std::max(buffer.size(), 2 * bytes.size()));
  std::byte* out = buffer.data();
  while (!bytes.empty()) {
    size_t count = RunLength(bytes);
    if (count > 1) {
      *out++ = static_cast<std::byte>(count);
      *out++ = bytes[0];
    } else {
      count = LiteralLength(bytes);
      *out++ = static_cast<std::byte>(kLiteralFlag + count);
      out = std::copy_n(bytes.data(), count, out);
    }
    bytes = bytes.subspan(count);
  }
  return {buffer.data(), out};
}

std::unique_ptr<ByteSource> DecodeText(const std::filesystem::path& path, size_t offset,
                                       VoxelType type) {
  return VisitVoxelType(type, [&](auto zero) -> std::unique_ptr<ByteSource> {
    return std::make_unique<TextDecoder<decltype(zero)>>(path, offset);
  });
}

}  // namespace tomoseg::amira
