#include "server/store/blobs.h"

#include <sys/stat.h>

#include <future>
#include <set>
#include <vector>

#include "base/error.h"
#include "server/store/disk.h"

namespace tomoseg {
namespace {

namespace fs = std::filesystem;

std::string Checked(std::string digest) {
  if (digest.size() != 64 || digest.find_first_not_of("0123456789abcdef") != std::string::npos) {
    throw Refusal("a digest is a SHA-256 in 64 lower-case hexadecimal digits");
  }
  return digest;
}

bool IsAt(const File& file, const fs::path& path) {
  struct stat opened{};
  struct stat named{};
  return fstat(file.descriptor(), &opened) == 0 && stat(path.c_str(), &named) == 0 &&
         opened.st_ino == named.st_ino;
}

void Unlink(const fs::path& path) {
  std::error_code ignored;
  fs::remove(path, ignored);
}

bool WrittenBefore(const fs::path& path, double time) {
  struct stat status{};
  return stat(path.c_str(), &status) == 0 && static_cast<double>(status.st_mtime) < time;
}

}  // namespace

SealedFile SealedFile::From(const fs::path& path) {
  const File file(path);
  // A small file is synced when it is kept, and not at all if the store has its like.
  const bool is_large = file.Size() > (1 << 20);
  if (is_large) file.Sync();
  return {path, Sha256().Add(file).Finish(), file.Size(), /*is_synced=*/is_large};
}

Upload::Upload(fs::path path, Kind kind)
    : path_(std::move(path)), kind_(kind), file_(path_, O_RDWR | O_CREAT) {
  // The stream before may have made the file a blob just after we opened it.
  if (!file_.TryAcquire(File::Lock::kExclusive) || !IsAt(file_, path_)) {
    throw Refusal(Refusal::Kind::kBusy, "another stream is uploading this blob");
  }
  size_ = file_.Size();
  if (size_ > 0) hash_.Add(file_);
}

Upload::~Upload() {
  if (kind_ == Kind::kTemporary || size_ == 0) Drop();
}

void Upload::Append(std::span<const std::byte> bytes) {
  file_.WriteAt(size_, bytes);
  // Starts the write to disk, so that sealing has little left to wait for.
  sync_file_range(file_.descriptor(), size_, bytes.size(), SYNC_FILE_RANGE_WRITE);
  hash_.Add(bytes);
  size_ += bytes.size();
}

SealedFile Upload::Seal() {
  file_.Sync();
  SealedFile sealed = SealUnsynced();
  sealed.is_synced = true;
  return sealed;
}

SealedFile Upload::SealUnsynced() {
  // A request may have thousands of temporary uploads, and nobody else knows their names.
  if (kind_ == Kind::kTemporary) file_ = {};
  return {path_, hash_.Finish(), size_, /*is_synced=*/false};
}

void Upload::Drop() { Unlink(path_); }

Blobs::Blobs(const fs::path& data_folder, Database& database)
    : blobs_(data_folder / "blobs"),
      uploads_(data_folder / "uploads"),
      trash_(data_folder / "trash"),
      database_(database) {
  for (const fs::path& folder : {blobs_, uploads_, trash_}) MakePrivateFolder(folder);
}

std::optional<int64_t> Blobs::Size(const std::string& owner, const std::string& digest) {
  const auto rows = database_.Query("SELECT size FROM blobs WHERE digest = ?1 AND owner = ?2",
                                    {Checked(digest), owner});
  if (rows.empty()) return std::nullopt;
  if (!fs::exists(blobs_ / digest)) {
    Revalidate(blobs_);
    for (const fs::path& file : fs::directory_iterator(trash_)) {
      if (file.stem() == digest) Settle(file);
    }
    if (!fs::exists(blobs_ / digest)) return std::nullopt;
  }
  return rows[0][0].Int();
}

fs::path Blobs::Path(const std::string& owner, const std::string& digest) {
  if (!Size(owner, digest)) throw Refusal(Refusal::Kind::kNotFound, "there is no blob " + digest);
  return blobs_ / digest;
}

fs::path Blobs::UploadPath(const std::string& owner, const std::string& digest) const {
  return uploads_ / Sha256().Add(AsBytes(Checked(digest))).Add(AsBytes(owner)).Finish();
}

int64_t Blobs::TotalBytes() {
  return database_
      .Query(
          "SELECT coalesce(sum(size), 0) FROM (SELECT DISTINCT digest, size FROM blobs) AS b")[0][0]
      .Int();
}

int64_t Blobs::BytesOf(const std::string& owner) {
  const auto rows = database_.Query("SELECT bytes FROM owners WHERE owner = ?1", {owner});
  return rows.empty() ? 0 : rows[0][0].Int();
}

void Blobs::Charge(const std::string& owner, int64_t bytes) {
  database_.Query(
      "INSERT INTO owners VALUES (?1, ?2) "
      "ON CONFLICT (owner) DO UPDATE SET bytes = owners.bytes + ?2",
      {owner, bytes});
}

bool Blobs::IsWanted(const std::string& digest) {
  return !database_.Query("SELECT 1 FROM blobs WHERE digest = ?1 LIMIT 1", {digest}).empty();
}

void Blobs::Keep(const std::string& owner, std::span<const SealedFile> files) {
  bool has_moved = false;
  std::vector<std::future<void>> contents;
  for (const SealedFile& file : files) {
    const fs::path blob = blobs_ / file.digest;
    const bool is_wanted = IsWanted(file.digest);
    std::error_code absent;
    if (is_wanted && std::cmp_equal(fs::file_size(blob, absent), file.size)) {
      // Replacing the file would break the reads that other nodes have under way.
      if (file.path != blob) database_.AfterCommit([path = file.path] { Unlink(path); });
    } else if (!fs::exists(file.path) && fs::exists(blob)) {
      File(blob).Sync();  // An earlier try has moved it, and may have got no further.
      has_moved = true;
    } else {
      // A power cut can leave an unsynced file torn under its new name, which is harmless only
      // while no row vouches for that name.
      if (!file.is_synced) {
        auto sync = [opened = File(file.path)] { opened.Sync(); };
        is_wanted ? sync() : contents.push_back(std::async(std::launch::async, std::move(sync)));
      }
      fs::rename(file.path, blob);
      has_moved = true;
    }
    Record(owner, file);
  }
  if (has_moved) File(blobs_).Sync();
  for (std::future<void>& content : contents) content.get();
}

void Blobs::Record(const std::string& owner, const SealedFile& file) {
  const auto had =
      database_.Query("UPDATE blobs SET used_at = ?3 WHERE digest = ?1 AND owner = ?2 RETURNING 1",
                      {file.digest, owner, Now()});
  if (!had.empty()) return;
  database_.Query("INSERT INTO blobs (digest, owner, size, used_at) VALUES (?1, ?2, ?3, ?4)",
                  {file.digest, owner, file.size, Now()});
  Charge(owner, file.size);
}

int64_t Blobs::Release(const std::string& owner, const std::string& digest) {
  const auto released = database_.Query(
      "DELETE FROM blobs WHERE digest = ?1 AND owner = ?2 AND NOT EXISTS "
      "(SELECT 1 FROM blob_uses WHERE digest = ?1 AND owner = ?2) RETURNING size",
      {digest, owner});
  if (released.empty()) return 0;
  Charge(owner, -released[0][0].Int());
  if (IsWanted(digest)) return 0;
  Discard(digest);
  return released[0][0].Int();
}

void Blobs::Discard(const std::string& digest) {
  const fs::path discarded = trash_ / (digest + "." + RandomId());
  std::error_code absent;
  fs::rename(blobs_ / digest, discarded, absent);
  database_.AfterCommit([discarded] { Unlink(discarded); });
}

void Blobs::Settle(const fs::path& discarded) {
  database_.Transact([&] {
    const std::string digest = discarded.stem();
    if (std::error_code gone; IsWanted(digest) && !fs::exists(blobs_ / digest)) {
      fs::rename(discarded, blobs_ / digest, gone);
    } else {
      database_.AfterCommit([discarded] { Unlink(discarded); });
    }
  });
}

std::vector<std::string> Blobs::Sweep(double time) {
  std::vector<std::string> removed;
  for (const Row& row : database_.Query(
           "SELECT owner, digest FROM blobs WHERE used_at < ?1 AND NOT EXISTS (SELECT 1 FROM "
           "blob_uses WHERE digest = blobs.digest AND owner = blobs.owner)",
           {time})) {
    database_.Transact([&] {
      const auto is_there_and_old = [&] {
        return !database_
                    .Query("SELECT 1 FROM blobs WHERE owner = ?1 AND digest = ?2 AND used_at < ?3",
                           {row[0], row[1], time})
                    .empty();
      };
      if (!is_there_and_old()) return;
      Release(row[0].Text(), row[1].Text());
      if (!is_there_and_old()) removed.push_back(row[1].Text());
    });
  }
  for (const fs::path& file : fs::directory_iterator(uploads_)) {
    if (WrittenBefore(file, time)) Unlink(file);
  }
  for (const fs::path& file : fs::directory_iterator(trash_)) Settle(file);
  return removed;
}

void Blobs::RemoveOrphans() {
  std::set<std::string> orphans;
  for (const fs::path& file : fs::directory_iterator(blobs_)) orphans.insert(file.filename());
  for (const Row& row : database_.Query("SELECT digest FROM blobs")) orphans.erase(row[0].Text());
  for (const std::string& digest : orphans) {
    database_.Transact([&] {
      if (!IsWanted(digest)) Discard(digest);
    });
  }
}

}  // namespace tomoseg
