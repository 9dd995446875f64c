#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "server/jobs/event.h"
#include "server/jobs/schedule.h"
#include "server/store/store.h"

namespace tomoseg {

/// One worker's right to run one stage of a job. It ends when the job is cancelled or queued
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
  /// Each decoding begins a new folder. A job is decoded again whenever its last worker may still
  /// be at work, which thus has nothing left to spoil.
  std::filesystem::path scratch;
};

struct QueueOptions {
  /// A worker that does not renew its lease for this long is taken for dead.
  double lease_s = 30;
  /// A job fails when it has lost this many workers.
  int max_lost_workers = 3;
  /// A job that meets a full disk waits this long, then twice as long, up to `max_delays` times.
  double first_delay_s = 1;
  int max_delays = 10;
  int64_t max_cache_bytes = kDefaultCacheBytes;
  ScheduleOptions schedule;
};

/// The jobs as workers and their supervisors see them. Thread-safe, and each call is repeatable.
class Queue {
 public:
  Queue(Store& store, QueueOptions options, EventSink sink)
      : store_(store),
        database_(store.database()),
        options_(options),
        schedule_(database_, options.schedule),
        sink_(std::move(sink)) {}

  /// The first job that waits in the worker's lane and fits it.
  std::optional<Lease> Claim(const Seat& seat);
  std::optional<Lease> Claim(Lane lane, const std::string& worker) { return Claim({lane, worker}); }
  bool HasWorkFor(const Seat& seat) { return schedule_.NextFor(seat).has_value(); }
  /// False if the lease has ended.
  bool Renew(const Lease& lease, double progress);
  /// Keeps a finished time point with the job, whatever becomes of its worker. False if the lease
  /// has ended.
  bool KeepPart(const Lease& lease, int64_t time_point,
                const std::map<std::string, SealedFile>& files_by_role);
  /// What this or any earlier lease has kept, if anything, by role.
  std::map<std::string, std::filesystem::path> Part(const Lease& lease, int64_t time_point);
  /// Lets the job be found by its study.
  void NoteStudy(const Lease& lease, const v1::Study& study);

  // Each of these ends the lease.

  /// Queues the next stage, which has `need` and finds `scratch_bytes` of files.
  void Advance(const Lease& lease, Lane next, const Memory& need = {},
               int64_t scratch_bytes = INT64_MAX);
  /// Keeps the folder `cache`, if there is one.
  void Succeed(const Lease& lease, const std::map<std::string, SealedFile>& outputs_by_role,
               const std::filesystem::path& cache = {});
  void Fail(const Lease& lease, const v1::Error& error);
  /// Ends STAGE_FETCH. The blobs become the job's input "image".
  void Supply(const Lease& lease, const std::vector<std::string>& digests);
  /// Leaves the stage to a worker that has `need`.
  void Pass(const Lease& lease, const Memory& need);
  /// Has the job decoded again.
  void Restart(const Lease& lease);
  /// Has it decoded again after a while or, if that has been done too often, fails it.
  void Delay(const Lease& lease, const v1::Error& error);

  // These are for a worker that has certainly stopped, whose stage is run again.

  /// Counts the loss against the job, which may fail with `cause`.
  void Abandon(const std::string& worker, const std::string& cause);
  void HandBack(const std::string& worker);

  bool HasExpiredLeases() { return !ExpiredJobs().empty(); }
  /// Abandons the jobs of all nodes whose leases have run out.
  void AbandonExpired();
  /// Has the jobs that wait for workers that are no longer expected decoded again, which gives them
  /// another lane or a refusal.
  void RestartStranded();
  /// Fails all jobs that wait in `lane`.
  void FailWaiting(Lane lane, const std::string& cause);
  /// For the only server of a store, as it starts: all unfinished jobs begin again, with the parts
  /// that they have.
  void Recover();

  /// A job that waits to be decoded again counts in the lane that will segment it.
  int64_t Count(Lane lane, v1::Job::State state);
  double LongestWaitS(Lane lane);

 private:
  enum class From { kStage, kDecoding };

  std::vector<Row> ExpiredJobs();
  Lease Take(const std::string& job_id, const Seat& seat);
  bool Holds(const Lease& lease);
  /// Runs `change` in a transaction if the lease holds, and says whether it did.
  bool IfHeld(const Lease& lease, const std::function<void()>& change);
  /// The same, for a change that ends a stage that went well.
  void EndStage(const Lease& lease, const std::function<void()>& change);

  // These run within a transaction.

  /// `time_point` is null for the job's own outputs.
  void KeepOutputs(const Lease& lease, const std::map<std::string, SealedFile>& files_by_role,
                   const Value& time_point);
  void Requeue(const std::string& job_id, From from);
  void Charge(const std::string& job_id, From from, const std::string& cause);
  std::vector<Row> JobsOf(const std::string& worker);

  Store& store_;
  Database& database_;
  QueueOptions options_;
  Schedule schedule_;
  EventSink sink_;
};

}  // namespace tomoseg
