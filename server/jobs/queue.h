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
};

struct QueueOptions {
  /// A worker that does not renew its lease for this long is taken for dead.
  double lease_s = 30;
  /// A job fails when it has lost this many workers.
  int max_lost_workers = 3;
  /// All jobs are checked as they arrive, but only this many at the head of the queue keep their
  /// decoded volumes. The others are decoded again later, so that a long queue fills no disk.
  int decoded_jobs = 8;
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
  /// Each of these three ends the lease. `Advance` queues the next stage.
  void Advance(const Lease& lease, Lane next);
  void Succeed(const Lease& lease, const std::map<std::string, SealedFile>& outputs_by_role);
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
  /// For a server that starts, with no workers yet: all unfinished jobs begin again.
  void Recover();

  int64_t Count(Lane lane, v1::Job::State state);

 private:
  bool Holds(const Lease& lease);
  /// Runs `change` in a transaction if the lease holds, and says whether it did.
  bool EndStage(const Lease& lease, const std::function<void()>& change);

  Store& store_;
  QueueOptions options_;
  EventSink sink_;
};

}  // namespace tomoseg
