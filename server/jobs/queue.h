#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "server/jobs/event.h"
#include "server/store/store.h"

namespace tomoseg {

/// One worker's right to run one stage of a job. It ends when the job is cancelled or claimed
/// again, and from then on nothing that is done with it changes the job.
struct Lease {
  std::string job_id;
  int64_t fence = 0;
  double claimed_at = 0;

  std::string owner;
  v1::Job::Stage stage = v1::Job::STAGE_UNSPECIFIED;
  v1::JobSpec spec;
  /// As the earlier stages left it.
  v1::Report report;
  /// The job that this one corrects, if any; `spec` is that of a seeded job all the same.
  std::string earlier_job;
};

struct QueueOptions {
  /// A worker that does not renew its lease for this long is taken for dead.
  double lease_s = 30;
  /// A job fails when it has lost this many workers.
  int max_lost_workers = 3;
  /// All jobs are checked as they arrive, but only this many at the head of the queue keep their
  /// decoded volumes. The others are decoded again later, so that a long queue fills no disk.
  int decoded_jobs = 8;
  int64_t max_cache_bytes = kDefaultCacheBytes;
};

/// The jobs as workers and their supervisor see them. Thread-safe.
class Queue {
 public:
  Queue(Store& store, QueueOptions options, EventSink sink)
      : store_(store), options_(options), sink_(std::move(sink)) {}

  /// The first job that waits in `lane`.
  std::optional<Lease> Claim(Lane lane, const std::string& worker);
  /// False if the lease has ended.
  bool Renew(const Lease& lease, double progress);
  /// Keeps a finished time point with the job, whatever becomes of its worker. False if the lease
  /// has ended.
  bool KeepPart(const Lease& lease, int64_t time_point,
                const std::map<std::string, SealedFile>& files_by_role);
  /// What this or any earlier lease has kept, if anything, by role.
  std::map<std::string, std::filesystem::path> Part(const Lease& lease, int64_t time_point);

  /// Each of these three ends the lease. `Advance` queues the next stage. `Succeed` keeps the
  /// folder `cache`, if there is one.
  void Advance(const Lease& lease, Lane next);
  void Succeed(const Lease& lease, const std::map<std::string, SealedFile>& outputs_by_role,
               const std::filesystem::path& cache = {});
  void Fail(const Lease& lease, const v1::Error& error);
  /// Ends STAGE_FETCH, and its lease. The blobs become the job's input "image".
  void Supply(const Lease& lease, const std::vector<std::string>& digests);
  /// Lets the job be found by its study.
  void NoteStudy(const Lease& lease, const v1::Study& study);

  /// Queues the job of a dead worker again, or fails it with `cause`.
  void Abandon(const std::string& worker, const std::string& cause);
  /// Fails all jobs that wait in `lane`.
  void FailWaiting(Lane lane, const std::string& cause);
  std::vector<std::string> WorkersPastTheirLease(double now = Now());
  /// For a server that starts, with no workers yet: all unfinished jobs begin again, with
  /// the parts that they have.
  void Recover();

  int64_t Count(Lane lane, v1::Job::State state);

 private:
  bool Holds(const Lease& lease);
  /// Within a transaction. `time_point` is null for the job's own outputs.
  void KeepOutputs(const Lease& lease, const std::map<std::string, SealedFile>& files_by_role,
                   const Value& time_point);
  /// Runs `change` in a transaction if the lease holds, and says whether it did.
  bool EndStage(const Lease& lease, const std::function<void()>& change);

  Store& store_;
  QueueOptions options_;
  EventSink sink_;
};

}  // namespace tomoseg
