#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "server/pacs/settings.h"
#include "server/store/store.h"
#include "tomoseg/v1/pacs.pb.h"

namespace tomoseg::pacs {

/// An instance that a peer has sent.
struct Arrival {
  std::string series_uid;
  std::string sop_instance_uid;
  v1::Study study;
  /// Of this instance alone.
  SeriesTraits traits;
  /// Nothing if it is refused, and then why. Its series has a hole until it comes again.
  std::optional<SealedFile> file;
  std::string refusal;
};

/// What a series holds at one moment.
struct Contents {
  std::vector<std::string> digests;
  v1::Study study;
  SeriesTraits traits;
  /// The instances that were refused and have not come since, and why one of them was.
  int64_t holes = 0;
  std::string refusal;
};

/// A pushed series that has changed since it was last taken for complete.
struct ChangedSeries {
  std::string id;
  std::string owner;
  std::string peer;
  std::string series_uid;
  std::string destination;
  /// Its latest job, or empty.
  std::string job;
  int64_t changes = 0;
};

/// The instances that peers have sent, by series. What a call has added is on disk when it returns.
/// Thread-safe.
class Inbox {
 public:
  /// Whether two files with different bytes hold the same image.
  using SameImage = std::function<bool(const std::filesystem::path&, const std::filesystem::path&)>;

  explicit Inbox(Store& store) : store_(store) {}

  /// False if the series has the instance already. Peers with one destination fill the same series.
  bool AddPushed(const Peer& peer, const Arrival& arrival, const SameImage& same_image);
  /// Those that have had no instance since `time`.
  std::vector<ChangedSeries> QuietSince(double time);
  /// Takes the series for complete as it was when listed, and `job_id` for its latest job.
  void Settle(const ChangedSeries& series, const std::string& job_id);
  int64_t CountChanged();

  /// Begins an empty series for a job to fetch, and returns its id.
  std::string OpenFetch(const std::string& owner, const std::string& job_id,
                        const v1::PacsSource& source);
  bool IsBeingFetched(const std::string& peer, const std::string& series_uid);
  /// Adds it to each fetch of its series from `peer`, and notes where its file is then.
  void AddFetched(const std::string& peer, Arrival& arrival);
  void CloseFetch(const std::string& job_id);

  Contents ContentsOf(const std::string& series_id);

  /// Removes the series that no job belongs to and that have had no instance since `time`.
  void Sweep(double time);

 private:
  std::vector<Row> FindPushed(const Peer& peer, const std::string& series_uid);
  std::vector<Row> FindFetches(const std::string& peer, const std::string& series_uid);
  /// Empty unless the series has the instance.
  std::string DigestOf(const std::string& series_id, const std::string& sop_instance_uid);
  /// Whether its latest job ended without a result, and the series was not to blame.
  bool DeservesAnotherTry(const std::string& series_id);
  /// Within a transaction. It takes the place of an earlier instance with its UID.
  void Put(const std::string& series_id, const std::string& owner, const Arrival& arrival);

  Store& store_;
};

}  // namespace tomoseg::pacs
