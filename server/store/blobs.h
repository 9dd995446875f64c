#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/file.h"
#include "base/sha256.h"
#include "server/store/database.h"

namespace tomoseg {

/// How long a blob that no job uses is kept, and an upload that does not go on.
inline constexpr double kUnusedBlobLifeS = 24 * 3600;

/// A finished file that is not yet a blob.
struct SealedFile {
  std::filesystem::path path;
  std::string digest;
  int64_t size = 0;
  bool is_synced = true;

  static SealedFile From(const std::filesystem::path& path);
};

/// A file that is being received. One stream at a time may write it.
class Upload {
 public:
  enum class Kind { kResumable, kTemporary };

  Upload(std::filesystem::path path, Kind kind);
  Upload(const Upload&) = delete;
  ~Upload();

  int64_t size() const { return size_; }
  void Append(std::span<const std::byte> bytes);
  /// The result is valid while this lives.
  SealedFile Seal();
  /// Leaves the wait for the disk to Blobs::Keep, which has to wait anyway. For small files, since
  /// that holds up other writers.
  SealedFile SealUnsynced();
  void Drop();

 private:
  std::filesystem::path path_;
  Kind kind_;
  File file_;
  int64_t size_ = 0;
  Sha256 hash_;
};

/// Immutable files named by digest. Owners with the same content share one file, but each sees only
/// what it sent or made. Functions that take a digest throw a Refusal if it is malformed.
class Blobs {
 public:
  Blobs(const std::filesystem::path& data_folder, Database& database);

  std::optional<int64_t> Size(const std::string& owner, const std::string& digest);
  /// Throws a Refusal unless `owner` has the blob.
  std::filesystem::path Path(const std::string& owner, const std::string& digest);
  /// Where the unfinished upload of a blob is, or would be.
  std::filesystem::path UploadPath(const std::string& owner, const std::string& digest) const;
  std::filesystem::path TemporaryUploadPath() const { return uploads_ / RandomId(); }
  /// Of all blobs together.
  int64_t TotalBytes();
  /// Of the blobs of one owner, whoever else has them too.
  int64_t BytesOf(const std::string& owner);

  /// Removes the unused blobs and unfinished uploads that were last written before `time`.
  /// Returns the digests of those blobs.
  std::vector<std::string> Sweep(double time);
  /// Removes the files that a transaction moved in and then failed to record. It lists all blobs.
  void RemoveOrphans();

  // These run within a transaction, which keeps the files in step with the table.

  /// Moves the files into the store, where they are on disk when this returns. Repeatable.
  void Keep(const std::string& owner, std::span<const SealedFile> files);
  void Keep(const std::string& owner, const SealedFile& file) { Keep(owner, {&file, 1}); }
  /// Removes the blob unless one of the owner's jobs refers to it. Returns the bytes set free.
  int64_t Release(const std::string& owner, const std::string& digest);

 private:
  /// Whether any owner has it.
  bool IsWanted(const std::string& digest);
  void Record(const std::string& owner, const SealedFile& file);
  void Charge(const std::string& owner, int64_t bytes);
  /// The file waits in the trash until the commit. So nothing is lost if that fails, or if this
  /// process has stalled, lost its turn as the writer, and another has since kept the same blob.
  void Discard(const std::string& digest);
  /// Puts a file from the trash back if it is wanted, and else removes it.
  void Settle(const std::filesystem::path& discarded);

  std::filesystem::path blobs_;
  std::filesystem::path uploads_;
  std::filesystem::path trash_;
  Database& database_;
};

}  // namespace tomoseg
