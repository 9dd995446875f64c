#pragma once

#include <fcntl.h>

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>
#include <string_view>
#include <utility>

namespace tomoseg {

/// Returns `result`, or throws std::system_error for errno if it is negative.
int64_t CheckErrno(int64_t result, const char* action);

/// An owned file descriptor. Failures throw std::system_error, whose text leaves out the path.
class File {
 public:
  enum class Lock { kShared, kExclusive };

  File() = default;
  explicit File(int descriptor) : descriptor_(descriptor) {}
  /// `flags` as for open(2); the descriptor is never inherited.
  explicit File(const std::filesystem::path& path, int flags = O_RDONLY);
  File(File&& other) noexcept : descriptor_(std::exchange(other.descriptor_, -1)) {}
  File& operator=(File other) noexcept {
    std::swap(descriptor_, other.descriptor_);
    return *this;
  }
  ~File();

  static File Create(const std::filesystem::path& path) {
    return File(path, O_RDWR | O_CREAT | O_TRUNC);
  }

  int descriptor() const { return descriptor_; }
  int64_t Size() const;
  /// Returns the number of bytes read, which is short only at the end of the file.
  size_t ReadAt(int64_t offset, std::span<std::byte> bytes) const;
  void WriteAt(int64_t offset, std::span<const std::byte> bytes) const;
  void Append(std::span<const std::byte> bytes) const { WriteAt(Size(), bytes); }
  void Sync() const;

  /// Locks last until the descriptor closes, so they end with their process however it dies.
  void Acquire(Lock lock) const;
  bool TryAcquire(Lock lock) const;
  /// Whether some other descriptor holds a shared lock on the file.
  bool IsSharedByOthers() const { return OthersLock() == F_RDLCK; }
  bool IsLockedByOthers() const { return OthersLock() != F_UNLCK; }

 private:
  int OthersLock() const;

  int descriptor_ = -1;
};

/// A whole file, mapped for reading.
class MappedFile {
 public:
  explicit MappedFile(const std::filesystem::path& path);
  MappedFile(MappedFile&& other) noexcept : bytes_(std::exchange(other.bytes_, {})) {}
  ~MappedFile();

  std::span<const std::byte> bytes() const { return bytes_; }
  std::string_view text() const {
    return {reinterpret_cast<const char*>(bytes_.data()), bytes_.size()};
  }

 private:
  std::span<const std::byte> bytes_;
};

inline std::span<const std::byte> AsBytes(std::string_view text) {
  return std::as_bytes(std::span(text));
}

/// Creates `folder` if need be, and lets only its owner in.
void MakePrivateFolder(const std::filesystem::path& folder);

}  // namespace tomoseg
