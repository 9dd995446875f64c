#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>

#include "server/jobs/event.h"
#include "server/jobs/pacs_table.h"
#include "server/store/store.h"
#include "tomoseg/v1/jobs.pb.h"

namespace tomoseg {

/// What a server accepts.
struct Admission {
  int64_t max_unfinished_jobs = 10'000;
  PacsRoutes pacs_routes;
};

/// When ended jobs are removed. Zero is no bound. A job stays while its delivery is pending.
struct Retention {
  double max_age_s = 0;
  int64_t max_bytes = 0;
  /// Of the jobs' caches, which `max_bytes` does not count. Zero keeps none.
  int64_t max_cache_bytes = kDefaultCacheBytes;
  double max_audit_age_s = 0;
};

/// The jobs as their owners see them; jobs.proto states each call's contract. Thread-safe.
class Jobs {
 public:
  Jobs(Store& store, Admission admission, EventSink sink)
      : store_(store), admission_(std::move(admission)), sink_(std::move(sink)) {}

  /// `files` become the owner's blobs together with the job, or not at all. `also` is given a new
  /// job's id, and runs in the transaction that makes it. So does `admit`, before anything has
  /// changed: it throws to turn a new job away.
  v1::Job Create(const std::string& owner, const v1::JobSpec& requested,
                 std::span<const SealedFile> files = {},
                 const std::function<void(const std::string&)>& also = {},
                 const std::function<void()>& admit = {});
  v1::Job Get(const std::string& owner, const std::string& id);
  v1::ListJobsResponse List(const std::string& owner, const v1::ListJobsRequest& request);
  v1::Job Cancel(const std::string& owner, const std::string& id);
  void Delete(const std::string& owner, const std::string& id);

  /// Removes an ended job because its time is over. Returns the bytes set free, or nothing if there
  /// is no such job.
  std::optional<int64_t> Expire(const std::string& id);
  /// Cancels the jobs of all owners.
  void CancelAll();
  /// Removes ended jobs past `retention`, oldest first, and data that no job uses. Several nodes
  /// may do so at once.
  void Sweep(const Retention& retention, double now = Now());

 private:
  void Insert(const std::string& owner, const std::string& id, const v1::JobSpec& request,
              const v1::JobSpec& spec);
  void CheckDevice(const v1::JobSpec& spec);
  std::optional<int64_t> Remove(const std::string& id);

  Store& store_;
  Admission admission_;
  EventSink sink_;
};

}  // namespace tomoseg
