// The way of a job through its stages. recovery.cc has the ways back into the queue.

#include "server/jobs/queue.h"

#include <fmt/format.h>

#include "server/jobs/job_table.h"
#include "server/jobs/pacs_table.h"

namespace tomoseg {
namespace {

constexpr const char* kWaitsInLane = "state <= 2 AND state = 1 AND coalesce(bound_for, lane) = ?1";

}  // namespace

std::optional<Lease> Queue::Claim(const Seat& seat) {
  if (!HasWorkFor(seat)) return std::nullopt;  // Idle workers take no write lock.
  std::optional<Lease> lease;
  database_.Transact([&] {
    // An earlier try may have been committed.
    if (lease &&
        !database_
             .Query("UPDATE jobs SET lease_until = clock() + ?4 WHERE id = ?1 AND "
                    "fence = ?2 AND state = 2 AND worker = ?3 AND changed_at = ?5 "
                    "RETURNING 1",
                    {lease->job_id, lease->fence, seat.worker, options_.lease_s, lease->claimed_at})
             .empty()) {
      return;
    }
    lease.reset();
    if (const auto id = schedule_.NextFor(seat)) lease = Take(*id, seat);
  });
  return lease;
}

Lease Queue::Take(const std::string& job_id, const Seat& seat) {
  const Row job = database_.Query(
      "SELECT fence, owner, stage, scratch, changed_at, spec, report, request FROM jobs "
      "JOIN job_documents ON job = id WHERE id = ?1",
      {job_id})[0];
  Lease lease{job_id,
              job[0].Int() + 1,
              Now(),
              job[1].Text(),
              job[2].Int<v1::Job::Stage>(),
              Parsed<v1::JobSpec>(job[5])};
  const bool decodes = lease.stage == v1::Job::STAGE_DECODE;
  if (!decodes) lease.report = Parsed<v1::Report>(job[6]);
  if (!job[7].IsNull()) lease.earlier_job = Parsed<v1::JobSpec>(job[7]).correct().job();
  const int64_t scratch = decodes ? lease.fence : job[3].Int();
  lease.scratch = store_.scratch() / job_id / std::to_string(scratch);
  database_.Query(
      "UPDATE jobs SET state = 2, parked = 0, fence = ?2, scratch = ?3, changed_at = ?4, "
      "lease_until = clock() + ?5, worker = ?6, node = ?7, gpu = ?8, on_spare = ?9 WHERE id = ?1",
      {job_id, lease.fence, scratch, lease.claimed_at, options_.lease_s, seat.worker, seat.node,
       seat.gpu, seat.is_spare});
  const double waited_s = std::max(lease.claimed_at - job[4].Real(), 0.0);
  Announce(database_, sink_,
           Event::About(job_id, Event::Type::kStageStarted, lease.stage, waited_s));
  return lease;
}

bool Queue::Renew(const Lease& lease, double progress) {
  const auto renewed = database_.QueryConcurrently(
      "UPDATE jobs SET progress = ?3, lease_until = clock() + ?4 WHERE id = ?1 AND fence = ?2 AND "
      "state = 2 RETURNING 1",
      {lease.job_id, lease.fence, progress, options_.lease_s});
  if (!renewed.empty()) sink_(Event::About(lease.job_id, Event::Type::kProgress));
  return !renewed.empty();
}

bool Queue::Holds(const Lease& lease) {
  return !database_
              .Query("SELECT 1 FROM jobs WHERE id = ?1 AND fence = ?2 AND state = 2",
                     {lease.job_id, lease.fence})
              .empty();
}

bool Queue::IfHeld(const Lease& lease, const std::function<void()>& change) {
  bool held = false;
  database_.Transact([&] {
    held = Holds(lease);
    if (held) change();
  });
  return held;
}

void Queue::EndStage(const Lease& lease, const std::function<void()>& change) {
  const double seconds = Now() - lease.claimed_at;
  v1::Report report = lease.report;
  report.set_job(lease.job_id);
  (*report.mutable_stage_seconds())[NameOf(lease.stage)] = seconds;
  IfHeld(lease, [&] {
    database_.Query("UPDATE job_documents SET report = ?2 WHERE job = ?1",
                    {lease.job_id, Serialized(report)});
    Announce(database_, sink_,
             Event::About(lease.job_id, Event::Type::kStageEnded, lease.stage, seconds));
    change();
  });
}

void Queue::Advance(const Lease& lease, Lane next, const Memory& need, int64_t scratch_bytes) {
  EndStage(lease, [&] {
    const bool decoded = lease.stage == v1::Job::STAGE_DECODE;
    if (const int parked = decoded ? schedule_.Parking(lease.job_id, next, scratch_bytes) : 0) {
      database_.Query(
          "UPDATE jobs SET state = 1, parked = ?2, bound_for = ?3, progress = 0, changed_at = ?4 "
          "WHERE id = ?1",
          {lease.job_id, parked, next, Now()});
      database_.AfterCommit([&] {
        std::error_code ignored;
        std::filesystem::remove_all(lease.scratch, ignored);
      });
      return;
    }
    database_.Query(
        "UPDATE jobs SET state = 1, stage = stage + 1, lane = ?2, bound_for = ?3, host_bytes = ?4, "
        "gpu_bytes = ?5, progress = 0, changed_at = ?6 WHERE id = ?1",
        {lease.job_id, next, decoded ? Value(next) : Value(), need.host_bytes, need.gpu_bytes,
         Now()});
  });
}

void Queue::KeepOutputs(const Lease& lease, const std::map<std::string, SealedFile>& files_by_role,
                        const Value& time_point) {
  for (const auto& [role, file] : files_by_role) {
    store_.blobs().Keep(lease.owner, file);
    database_.Query(
        "INSERT INTO blob_uses (job, digest, owner, output_role, time_point) "
        "VALUES (?1, ?2, ?3, ?4, ?5) ON CONFLICT DO NOTHING",
        {lease.job_id, file.digest, lease.owner, role, time_point});
  }
}

bool Queue::KeepPart(const Lease& lease, int64_t time_point,
                     const std::map<std::string, SealedFile>& files_by_role) {
  return IfHeld(lease, [&] {
    KeepOutputs(lease, files_by_role, time_point);
    Announce(database_, sink_, Event::About(lease.job_id, Event::Type::kProgress));
  });
}

std::map<std::string, std::filesystem::path> Queue::Part(const Lease& lease, int64_t time_point) {
  std::map<std::string, std::filesystem::path> files;
  for (const Row& row : database_.Query(
           "SELECT output_role, digest FROM blob_uses WHERE job = ?1 AND time_point = ?2",
           {lease.job_id, time_point})) {
    files[row[0].Text()] = store_.blobs().Path(lease.owner, row[1].Text());
  }
  return files;
}

void Queue::Succeed(const Lease& lease, const std::map<std::string, SealedFile>& outputs_by_role,
                    const std::filesystem::path& cache) {
  EndStage(lease, [&] {
    KeepOutputs(lease, outputs_by_role, {});
    const bool has_cache = std::filesystem::exists(cache);
    if (has_cache) store_.caches().Keep(lease.job_id, cache);
    database_.Query("UPDATE jobs SET state = ?2, progress = 1, changed_at = ?3 WHERE id = ?1",
                    {lease.job_id, v1::Job::STATE_SUCCEEDED, Now()});
    Announce(database_, sink_, Event::About(lease.job_id, Event::Type::kSucceeded));
    database_.AfterCommit([&, has_cache] {
      if (has_cache) store_.caches().TrimAfter(lease.job_id, options_.max_cache_bytes);
      store_.RemoveScratch(lease.job_id);
    });
  });
}

void Queue::Fail(const Lease& lease, const v1::Error& error) {
  IfHeld(lease, [&] { EndJob(store_, sink_, lease.job_id, &error); });
}

void Queue::Supply(const Lease& lease, const std::vector<std::string>& digests) {
  EndStage(lease, [&] {
    v1::JobSpec spec = lease.spec;
    for (const std::string& digest : digests) {
      v1::Input& input = *spec.add_inputs();
      input.set_role("image");
      input.set_digest(digest);
      database_.Query("INSERT INTO blob_uses (job, digest, owner) VALUES (?1, ?2, ?3)",
                      {lease.job_id, digest, lease.owner});
    }
    database_.Query("UPDATE job_documents SET spec = ?2 WHERE job = ?1",
                    {lease.job_id, Serialized(spec)});
    database_.Query(
        "UPDATE jobs SET state = 1, stage = ?2, lane = ?3, progress = 0, changed_at = ?4 "
        "WHERE id = ?1",
        {lease.job_id, v1::Job::STAGE_DECODE, Lane::kFiles, Now()});
  });
}

void Queue::NoteStudy(const Lease& lease, const v1::Study& study) {
  IfHeld(lease, [&] { SetStudy(database_, lease.job_id, study); });
}

int64_t Queue::Count(Lane lane, v1::Job::State state) {
  const char* condition =
      state == v1::Job::STATE_QUEUED ? kWaitsInLane : "state <= 2 AND state = 2 AND lane = ?1";
  return database_.Query(fmt::format("SELECT count(*) FROM jobs WHERE {}", condition), {lane})[0][0]
      .Int();
}

double Queue::LongestWaitS(Lane lane) {
  const Value since = database_.Query(
      fmt::format("SELECT min(changed_at) FROM jobs WHERE {}", kWaitsInLane), {lane})[0][0];
  return since.IsNull() ? 0 : std::max(Now() - since.Real(), 0.0);
}

}  // namespace tomoseg
