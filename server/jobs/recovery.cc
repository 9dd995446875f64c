// The ways in which a job comes back into the queue.

#include <fmt/format.h>

#include <cmath>
#include <stdexcept>

#include "server/jobs/errors.h"
#include "server/jobs/fleet.h"
#include "server/jobs/job_table.h"
#include "server/jobs/queue.h"

namespace tomoseg {
namespace {

v1::Error Fault(const std::string& message) { return ToError(std::runtime_error(message)); }

}  // namespace

void Queue::Requeue(const std::string& job_id, From from) {
  database_.Query(
      "UPDATE jobs SET state = 1, parked = 0, progress = 0, changed_at = ?2 WHERE id = ?1",
      {job_id, Now()});
  if (from == From::kDecoding) {
    database_.Query(
        "UPDATE jobs SET stage = ?2, lane = ?3, host_bytes = 0, gpu_bytes = 0 "
        "WHERE id = ?1 AND lane != ?4",
        {job_id, v1::Job::STAGE_DECODE, Lane::kFiles, Lane::kPacs});
  }
  Announce(database_, sink_, Event::About(job_id, Event::Type::kRequeued));
}

void Queue::Charge(const std::string& job_id, From from, const std::string& cause) {
  const Row job = database_.Query(
      "UPDATE jobs SET lost_workers = lost_workers + 1 WHERE id = ?1 RETURNING lost_workers, stage",
      {job_id})[0];
  if (job[0].Int() < options_.max_lost_workers) return Requeue(job_id, from);
  const v1::Error error =
      Fault(fmt::format("the job lost {} workers, the last in its {} stage: {}", job[0].Int(),
                        NameOf(job[1].Int<v1::Job::Stage>()), cause));
  EndJob(store_, sink_, job_id, &error);
}

void Queue::Pass(const Lease& lease, const Memory& need) {
  IfHeld(lease, [&] {
    Requeue(lease.job_id, From::kStage);
    database_.Query("UPDATE jobs SET host_bytes = ?2, gpu_bytes = ?3 WHERE id = ?1",
                    {lease.job_id, need.host_bytes, need.gpu_bytes});
  });
}

void Queue::Restart(const Lease& lease) {
  IfHeld(lease, [&] { Requeue(lease.job_id, From::kDecoding); });
}

void Queue::Delay(const Lease& lease, const v1::Error& error) {
  IfHeld(lease, [&] {
    const int delays =
        database_.Query("SELECT delays FROM jobs WHERE id = ?1", {lease.job_id})[0][0].Int<int>();
    if (delays >= options_.max_delays) return EndJob(store_, sink_, lease.job_id, &error);
    Requeue(lease.job_id, From::kDecoding);
    database_.Query("UPDATE jobs SET delays = delays + 1, not_before = clock() + ?2 WHERE id = ?1",
                    {lease.job_id, std::ldexp(options_.first_delay_s, delays)});
  });
}

std::vector<Row> Queue::JobsOf(const std::string& worker) {
  return database_.Query("SELECT id FROM jobs WHERE state <= 2 AND state = 2 AND worker = ?1",
                         {worker});
}

void Queue::Abandon(const std::string& worker, const std::string& cause) {
  database_.Transact([&] {
    for (const Row& job : JobsOf(worker)) Charge(job[0].Text(), From::kStage, cause);
  });
}

void Queue::HandBack(const std::string& worker) {
  database_.Transact([&] {
    for (const Row& job : JobsOf(worker)) Requeue(job[0].Text(), From::kStage);
  });
}

std::vector<Row> Queue::ExpiredJobs() {
  return database_.Query(
      "SELECT id FROM jobs WHERE state <= 2 AND state = 2 AND lease_until < clock()");
}

void Queue::AbandonExpired() {
  database_.Transact([&] {
    for (const Row& job : ExpiredJobs()) {
      Charge(job[0].Text(), From::kDecoding, "it stopped responding");
    }
  });
}

void Queue::RestartStranded() {
  const auto stranded = [&] {
    // Any files worker, if there ever is one, takes a job that states no need.
    return database_.Query(
        "SELECT id FROM jobs WHERE state = 1 AND parked = 0 AND (lane IN (?1, ?2) OR "
        "host_bytes > 0) AND NOT EXISTS (SELECT 1 FROM workers WHERE workers.lane = jobs.lane AND "
        "workers.host_bytes >= jobs.host_bytes AND workers.gpu_bytes >= jobs.gpu_bytes)",
        {Lane::kCpu, Lane::kCuda});
  };
  if (stranded().empty()) return;
  database_.Transact([&] {
    for (const Row& job : stranded()) Requeue(job[0].Text(), From::kDecoding);
  });
}

void Queue::FailWaiting(Lane lane, const std::string& cause) {
  const v1::Error error = Fault(cause);
  for (const Row& row : database_.Query(
           "SELECT id FROM jobs WHERE state <= 2 AND state = 1 AND lane = ?1", {lane})) {
    EndJob(store_, sink_, row[0].Text(), &error);
  }
}

void Queue::Recover() {
  database_.Transact([&] {
    Fleet(database_).ForgetAll();
    database_.Query(
        "UPDATE jobs SET state = 1, progress = 0, changed_at = ?2 WHERE state <= 2 AND lane = ?1",
        {Lane::kPacs, Now()});
    for (const Row& row : database_.Query(
             "UPDATE jobs SET state = 1, stage = ?1, lane = ?2, parked = 0, host_bytes = 0, "
             "gpu_bytes = 0, progress = 0, changed_at = ?3 WHERE state <= 2 AND lane != ?4 AND "
             "(parked = 0 OR bound_for IS NULL) RETURNING id",
             {v1::Job::STAGE_DECODE, Lane::kFiles, Now(), Lane::kPacs})) {
      store_.RemoveScratch(row[0].Text());
    }
  });
}

}  // namespace tomoseg
