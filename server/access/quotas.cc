#include "server/access/quotas.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <random>

#include "base/sha256.h"
#include "server/access/denial.h"

namespace tomoseg {
namespace {

bool TryLockByte(const File& file, int64_t offset) {
  flock request{.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = offset, .l_len = 1};
  const int result = fcntl(file.descriptor(), F_OFD_SETLK, &request);
  if (result < 0 && errno == EAGAIN) return false;
  CheckErrno(result, "cannot lock");
  return true;
}

}  // namespace

Quotas::Quotas(Store& store, const std::filesystem::path& data_folder, QuotaSettings settings)
    : database_(store.database()),
      blobs_(store.blobs()),
      streams_(data_folder / "streams"),
      settings_(std::move(settings)) {
  MakePrivateFolder(streams_);
}

void Quotas::CheckNewJob(const std::string& owner) {
  if (const int64_t limit = settings_.jobs.Of(owner);
      limit > 0 &&
      database_.Query("SELECT count(*) FROM jobs WHERE owner = ?1 AND state <= 2", {owner})[0][0]
              .Int() >= limit) {
    throw Denial(Denial::Cause::kQuotaJobs,
                 fmt::format("your quota of {} unfinished jobs is used: try again later", limit));
  }
  if (const int64_t limit = settings_.bytes.Of(owner); limit > 0 && blobs_.BytesOf(owner) > limit) {
    throw Denial(Denial::Cause::kQuotaSize,
                 fmt::format("your files are past your quota of {} bytes: delete jobs", limit));
  }
}

File Quotas::OpenStream(const std::string& owner) const {
  const int64_t limit = settings_.streams.Of(owner);
  if (limit == 0) return {};
  File places(streams_ / Sha256().Add(AsBytes(owner)).Finish(), O_RDWR | O_CREAT);
  // From a random place, the first try mostly succeeds.
  const int64_t first = std::random_device()();
  for (int64_t tried = 0; tried < limit; ++tried) {
    if (TryLockByte(places, (first + tried) % limit)) return places;
  }
  throw Denial(Denial::Cause::kQuotaStreams,
               fmt::format("your quota of {} open streams is used: try again later", limit));
}

Quotas::Reservation::Reservation(Quotas& quotas, std::string owner, std::string upload)
    : quotas_(quotas),
      owner_(std::move(owner)),
      upload_(std::move(upload)),
      limit_(quotas.settings_.bytes.Of(owner_)) {}

Quotas::Reservation::~Reservation() {
  try {
    if (left_bytes_ == 0) {
      Release();
    } else if (bytes_ > 0) {
      // It adds no row, since a Release may have been committed unacknowledged.
      quotas_.database_.Query(
          "UPDATE reservations SET bytes = ?3, changed_at = ?4 WHERE owner = ?1 AND upload = ?2",
          {owner_, upload_, left_bytes_, Now()});
    }
  } catch (const std::exception& error) {
    spdlog::warn("room for an upload stays reserved until it expires: {}", error.what());
  }
}

void Quotas::Reservation::Cover(int64_t bytes, int64_t spare_bytes) {
  if (limit_ == 0 || bytes <= bytes_) return;
  Database& database = quotas_.database_;
  database.Transact([&] {
    database.Query("DELETE FROM reservations WHERE owner = ?1 AND changed_at < ?2",
                   {owner_, Now() - kUnusedBlobLifeS});
    const int64_t stored = quotas_.blobs_.BytesOf(owner_);
    const int64_t reserved =
        database
            .Query(
                "SELECT CAST(coalesce(sum(bytes), 0) AS BIGINT) FROM reservations "
                "WHERE owner = ?1 AND upload != ?2",
                {owner_, upload_})[0][0]
            .Int();
    const int64_t room = limit_ - stored - reserved;
    if (bytes > room) {
      throw Denial(Denial::Cause::kQuotaSize,
                   fmt::format("the upload would pass your quota of {} bytes, of which files take "
                               "{} and unfinished uploads {}: delete jobs",
                               limit_, stored, reserved));
    }
    const int64_t taken = std::min(room, bytes + spare_bytes);
    database.Query(
        "INSERT INTO reservations (owner, upload, bytes, changed_at) VALUES (?1, ?2, ?3, ?4) "
        "ON CONFLICT (owner, upload) DO UPDATE SET bytes = ?3, changed_at = ?4",
        {owner_, upload_, taken, Now()});
    database.AfterCommit([this, taken] { bytes_ = taken; });
  });
}

void Quotas::Reservation::Release() {
  if (bytes_ == 0) return;
  Database& database = quotas_.database_;
  database.Transact([&] {
    database.Query("DELETE FROM reservations WHERE owner = ?1 AND upload = ?2", {owner_, upload_});
    database.AfterCommit([this] { bytes_ = 0; });
  });
}

}  // namespace tomoseg
