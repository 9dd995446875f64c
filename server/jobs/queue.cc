#include "server/jobs/queue.h"

#include <fmt/format.h>

#include <stdexcept>

#include "server/jobs/errors.h"
#include "server/jobs/job_table.h"
#include "server/jobs/pacs_table.h"

namespace tomoseg {
namespace {

/// Whether a job is among the first ?2 of the queue. Those that wait for a peer hold up no other.
constexpr const char* kIsNearHead =
    "id IN (SELECT id FROM jobs WHERE state <= 2 AND lane != 3 ORDER BY priority DESC, seq "
    "LIMIT ?2)";
static_assert(static_cast<int>(Lane::kPacs) == 3);

v1::Error Fault(const std::string& message) { return ToError(std::runtime_error(message)); }

}  // namespace

std::optional<Lease> Queue::Claim(Lane lane, const std::string& worker) {
  Database& database = store_.database();
  const auto first_waiting = [&] {
    return database.Query(
        fmt::format("SELECT id, changed_at FROM jobs WHERE state <= 2 AND state = 1 AND lane = ?1 "
                    "AND (parked = 0 OR {}) ORDER BY priority DESC, seq LIMIT 1",
                    kIsNearHead),
        {lane, options_.decoded_jobs});
  };
  if (first_waiting().empty()) return std::nullopt;  // Idle workers take no write lock.

  std::optional<Lease> lease;
  double queued_at = 0;
  database.Transact([&] {
    const auto waiting = first_waiting();
    if (waiting.empty()) return;
    const std::string& id = waiting[0][0].Text();
    queued_at = waiting[0][1].Real();
    const double now = Now();
    const Row job = database.Query(
        "UPDATE jobs SET state = 2, fence = fence + 1, worker = ?2, changed_at = ?3, "
        "lease_until = ?4 WHERE id = ?1 RETURNING fence, owner, stage",
        {id, worker, now, now + options_.lease_s})[0];
    const Row documents =
        database.Query("SELECT spec, report, request FROM job_documents WHERE job = ?1", {id})[0];
    lease = {id,
             job[0].Int(),
             now,
             job[1].Text(),
             job[2].Int<v1::Job::Stage>(),
             Parsed<v1::JobSpec>(documents[0])};
    if (lease->stage != v1::Job::STAGE_DECODE) lease->report = Parsed<v1::Report>(documents[1]);
    if (!documents[2].IsNull()) {
      lease->earlier_job = Parsed<v1::JobSpec>(documents[2]).correct().job();
    }
  });
  if (lease) {
    sink_(Event::About(lease->job_id, Event::Type::kStageStarted, lease->stage,
                       lease->claimed_at - queued_at));
  }
  return lease;
}

bool Queue::Renew(const Lease& lease, double progress) {
  const auto renewed = store_.database().Query(
      "UPDATE jobs SET progress = ?3, lease_until = ?4 WHERE id = ?1 AND fence = ?2 AND state = 2 "
      "RETURNING 1",
      {lease.job_id, lease.fence, progress, Now() + options_.lease_s});
  if (!renewed.empty()) sink_(Event::About(lease.job_id, Event::Type::kProgress));
  return !renewed.empty();
}

bool Queue::Holds(const Lease& lease) {
  return !store_.database()
              .Query("SELECT 1 FROM jobs WHERE id = ?1 AND fence = ?2 AND state = 2",
                     {lease.job_id, lease.fence})
              .empty();
}

bool Queue::EndStage(const Lease& lease, const std::function<void()>& change) {
  const double seconds = Now() - lease.claimed_at;
  bool held = false;
  store_.database().Transact([&] {
    held = Holds(lease);
    if (!held) return;
    v1::Report report = lease.report;
    report.set_job(lease.job_id);
    (*report.mutable_stage_seconds())[NameOf(lease.stage)] = seconds;
    store_.database().Query("UPDATE job_documents SET report = ?2 WHERE job = ?1",
                            {lease.job_id, Serialized(report)});
    change();
  });
  if (held) sink_(Event::About(lease.job_id, Event::Type::kStageEnded, lease.stage, seconds));
  return held;
}

void Queue::Advance(const Lease& lease, Lane next) {
  Database& database = store_.database();
  EndStage(lease, [&] {
    const bool park =
        lease.stage == v1::Job::STAGE_DECODE &&
        database
            .Query(fmt::format("SELECT 1 FROM jobs WHERE id = ?1 AND {}", kIsNearHead),
                   {lease.job_id, options_.decoded_jobs})
            .empty();
    if (park) store_.RemoveScratch(lease.job_id);
    database.Query(
        "UPDATE jobs SET state = 1, stage = ?2, lane = ?3, parked = ?4, progress = 0, "
        "changed_at = ?5 WHERE id = ?1",
        {lease.job_id, lease.stage + (park ? 0 : 1), park ? Lane::kFiles : next, park, Now()});
  });
}

void Queue::KeepOutputs(const Lease& lease, const std::map<std::string, SealedFile>& files_by_role,
                        const Value& time_point) {
  for (const auto& [role, file] : files_by_role) {
    store_.blobs().Keep(lease.owner, file);
    store_.database().Query(
        "INSERT INTO blob_uses (job, digest, owner, output_role, time_point) "
        "VALUES (?1, ?2, ?3, ?4, ?5)",
        {lease.job_id, file.digest, lease.owner, role, time_point});
  }
}

bool Queue::KeepPart(const Lease& lease, int64_t time_point,
                     const std::map<std::string, SealedFile>& files_by_role) {
  bool held = false;
  store_.database().Transact([&] {
    held = Holds(lease);
    if (held) KeepOutputs(lease, files_by_role, time_point);
  });
  if (held) sink_(Event::About(lease.job_id, Event::Type::kProgress));
  return held;
}

std::map<std::string, std::filesystem::path> Queue::Part(const Lease& lease, int64_t time_point) {
  std::map<std::string, std::filesystem::path> files;
  for (const Row& row : store_.database().Query(
           "SELECT output_role, digest FROM blob_uses WHERE job = ?1 AND time_point = ?2",
           {lease.job_id, time_point})) {
    files[row[0].Text()] = store_.blobs().Path(lease.owner, row[1].Text());
  }
  return files;
}

void Queue::Succeed(const Lease& lease, const std::map<std::string, SealedFile>& outputs_by_role,
                    const std::filesystem::path& cache) {
  const bool has_cache = std::filesystem::exists(cache);
  Database& database = store_.database();
  const bool held = EndStage(lease, [&] {
    KeepOutputs(lease, outputs_by_role, {});
    if (has_cache) store_.caches().Keep(lease.job_id, cache);
    database.Query("UPDATE jobs SET state = ?2, progress = 1, changed_at = ?3 WHERE id = ?1",
                   {lease.job_id, v1::Job::STATE_SUCCEEDED, Now()});
  });
  if (!held) return;
  sink_(Event::About(lease.job_id, Event::Type::kSucceeded));
  if (has_cache) store_.caches().Trim(options_.max_cache_bytes);
  store_.RemoveScratch(lease.job_id);
}

void Queue::Fail(const Lease& lease, const v1::Error& error) {
  EndJob(store_, sink_, lease.job_id, &error, lease.fence);
}

void Queue::Supply(const Lease& lease, const std::vector<std::string>& digests) {
  Database& database = store_.database();
  EndStage(lease, [&] {
    v1::JobSpec spec = lease.spec;
    for (const std::string& digest : digests) {
      v1::Input& input = *spec.add_inputs();
      input.set_role("image");
      input.set_digest(digest);
      database.Query("INSERT INTO blob_uses (job, digest, owner) VALUES (?1, ?2, ?3)",
                     {lease.job_id, digest, lease.owner});
    }
    database.Query("UPDATE job_documents SET spec = ?2 WHERE job = ?1",
                   {lease.job_id, Serialized(spec)});
    database.Query(
        "UPDATE jobs SET state = 1, stage = ?2, lane = ?3, progress = 0, changed_at = ?4 "
        "WHERE id = ?1",
        {lease.job_id, v1::Job::STAGE_DECODE, Lane::kFiles, Now()});
  });
}

void Queue::NoteStudy(const Lease& lease, const v1::Study& study) {
  SetStudy(store_.database(), lease.job_id, study);
}

void Queue::Abandon(const std::string& worker, const std::string& cause) {
  Database& database = store_.database();
  for (const Row& row : database.Query(
           "UPDATE jobs SET lost_workers = lost_workers + 1 WHERE state <= 2 AND state = 2 AND "
           "worker = ?1 RETURNING id, lost_workers, stage",
           {worker})) {
    const std::string& id = row[0].Text();
    if (row[1].Int() >= options_.max_lost_workers) {
      const v1::Error error =
          Fault(fmt::format("the job lost {} workers, the last in its {} stage: {}", row[1].Int(),
                            NameOf(row[2].Int<v1::Job::Stage>()), cause));
      EndJob(store_, sink_, id, &error);
    } else {
      database.Query(
          "UPDATE jobs SET state = 1, progress = 0, changed_at = ?2 WHERE id = ?1 AND state = 2",
          {id, Now()});
      sink_(Event::About(id, Event::Type::kRequeued));
    }
  }
}

void Queue::FailWaiting(Lane lane, const std::string& cause) {
  const v1::Error error = Fault(cause);
  for (const Row& row : store_.database().Query(
           "SELECT id FROM jobs WHERE state <= 2 AND state = 1 AND lane = ?1", {lane})) {
    EndJob(store_, sink_, row[0].Text(), &error);
  }
}

std::vector<std::string> Queue::WorkersPastTheirLease(double now) {
  std::vector<std::string> workers;
  for (const Row& row : store_.database().Query(
           "SELECT worker FROM jobs WHERE state <= 2 AND state = 2 AND lease_until < ?1", {now})) {
    workers.push_back(row[0].Text());
  }
  return workers;
}

void Queue::Recover() {
  store_.database().Query(
      "UPDATE jobs SET state = 1, progress = 0, changed_at = ?2 WHERE state <= 2 AND lane = ?1",
      {Lane::kPacs, Now()});
  for (const Row& row : store_.database().Query(
           "UPDATE jobs SET state = 1, stage = ?1, lane = ?2, progress = 0, changed_at = ?3 "
           "WHERE state <= 2 AND lane != ?4 RETURNING id",
           {v1::Job::STAGE_DECODE, Lane::kFiles, Now(), Lane::kPacs})) {
    store_.RemoveScratch(row[0].Text());
  }
}

int64_t Queue::Count(Lane lane, v1::Job::State state) {
  return store_.database()
      .Query("SELECT count(*) FROM jobs WHERE state <= 2 AND state = ?1 AND lane = ?2",
             {state, lane})[0][0]
      .Int();
}

}  // namespace tomoseg
