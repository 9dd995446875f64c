#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

#include "base/file.h"
#include "server/access/settings.h"
#include "server/store/store.h"

namespace tomoseg {

/// What each owner may use. All counts are in the store, and so hold across replicas; none takes
/// longer for the jobs that have ended. Checks throw a Denial. Thread-safe.
class Quotas {
 public:
  Quotas(Store& store, const std::filesystem::path& data_folder, QuotaSettings settings);

  /// For the transaction that makes a job. The outputs of accepted jobs are always stored, so an
  /// owner can come to be past its bytes, and then gets no new job.
  void CheckNewJob(const std::string& owner);

  /// The place of one stream, for as long as the result is open. It is the lock on one byte of the
  /// owner's file, which ends with its replica however that dies.
  File OpenStream(const std::string& owner) const;

  /// Room within an owner's bytes for an upload that is not yet a blob.
  class Reservation {
   public:
    /// Only one at a time may have the name `upload`. It takes over what an earlier one left.
    Reservation(Quotas& quotas, std::string owner, std::string upload);
    Reservation(const Reservation&) = delete;
    ~Reservation();

    /// Makes room for `bytes` in all. If that takes a transaction, it also reserves as much of
    /// `spare_bytes` as there is.
    void Cover(int64_t bytes, int64_t spare_bytes = 0);
    /// What stays on disk, and so stays reserved, if the stream ends now.
    void Leave(int64_t bytes) { left_bytes_ = bytes; }
    /// For the transaction that makes blobs of the upload, or before dropping it.
    void Release();

   private:
    Quotas& quotas_;
    const std::string owner_;
    const std::string upload_;
    const int64_t limit_;
    int64_t bytes_ = 0;
    int64_t left_bytes_ = 0;
  };

 private:
  Database& database_;
  Blobs& blobs_;
  const std::filesystem::path streams_;
  const QuotaSettings settings_;
};

}  // namespace tomoseg
