#include "server/jobs/jobs.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <set>

#include "base/error.h"
#include "server/jobs/correction.h"
#include "server/jobs/fleet.h"
#include "server/jobs/job_table.h"
#include "server/jobs/schedule.h"
#include "server/jobs/spec.h"

namespace tomoseg {
namespace {

/// A job that ended this recently is kept whatever its size: its owner may be fetching it.
constexpr double kFetchingTimeS = 600;

constexpr const char* kSelectJobs =
    "SELECT id, kind, priority, format, state, stage, progress, lost_workers, created_at, "
    "changed_at, error, study_uid, accession_number, "
    "EXISTS (SELECT 1 FROM pacs_jobs WHERE job = id), seq FROM jobs ";

v1::Blob ToBlob(const Value& digest, const Value& size) {
  v1::Blob blob;
  blob.set_digest(digest.Text());
  blob.set_size(size.Int());
  return blob;
}

/// From a row of kSelectJobs.
v1::Job ToJob(Database& database, const Row& row) {
  v1::Job job;
  job.set_id(row[0].Text());
  job.set_kind(row[1].Text());
  job.set_priority(row[2].Int<int>());
  job.set_format(row[3].Int<v1::Format>());
  job.set_state(row[4].Int<v1::Job::State>());
  job.set_stage(row[5].Int<v1::Job::Stage>());
  job.set_progress(row[6].Real());
  job.set_lost_workers(row[7].Int<int>());
  *job.mutable_create_time() = ToTimestamp(row[8].Real());
  const double changed_at = row[9].Real();
  if (HasEnded(job)) *job.mutable_finish_time() = ToTimestamp(changed_at);
  if (job.state() == v1::Job::STATE_RUNNING && job.progress() > 0) {
    job.set_seconds_left((Now() - changed_at) * (1 - job.progress()) / job.progress());
  }
  if (!row[10].IsNull()) *job.mutable_error() = Parsed<v1::Error>(row[10]);
  if (!row[11].IsNull()) {
    job.mutable_study()->set_uid(row[11].Text());
    job.mutable_study()->set_accession_number(row[12].Text());
  }
  if (row[13].Int<bool>()) DescribePacs(database, job);
  return job;
}

}  // namespace

v1::Job Jobs::Create(const std::string& owner, const v1::JobSpec& requested,
                     std::span<const SealedFile> files,
                     const std::function<void(const std::string&)>& also,
                     const std::function<void()>& admit) {
  CheckSpec(requested);
  const v1::JobSpec spec = WithPacsDefaults(requested, admission_.pacs_routes);
  CheckDevice(spec);
  Database& database = store_.database();
  const std::string id = RandomId();
  std::set<std::string_view> brought;
  for (const SealedFile& file : files) brought.insert(file.digest);
  v1::Job job;
  database.Transact([&] {
    // The id itself is there if this transaction runs again after a commit of unknown outcome.
    const auto earlier = database.Query(
        "SELECT job, coalesce(request, spec) FROM job_documents WHERE job IN (?3, (SELECT id FROM "
        "jobs WHERE owner = ?1 AND request_id = ?2))",
        {owner, spec.request_id(), id});
    if (!earlier.empty()) {
      if (earlier[0][1].Text() != spec.SerializeAsString()) {
        throw Refusal("this request id was already used for a different job");
      }
      job = Get(owner, earlier[0][0].Text());
      return;
    }
    if (admit) admit();
    const int64_t limit = admission_.max_unfinished_jobs;
    if (database.Query("SELECT count(*) FROM jobs WHERE state <= 2")[0][0].Int() >= limit) {
      throw Refusal(Refusal::Kind::kTooLarge,
                    fmt::format("the queue is full with {} jobs: try again later", limit));
    }
    // All checks come first, because a rollback would leave kept files behind.
    const v1::JobSpec whole = spec.has_correct() ? ResolveCorrection(database, owner, spec) : spec;
    for (const v1::Input& input : whole.inputs()) {
      if (!brought.contains(input.digest())) store_.blobs().Path(owner, input.digest());
    }
    store_.blobs().Keep(owner, files);
    Insert(owner, id, spec, whole);
    if (also) also(id);
    job = Get(owner, id);
    Announce(database, sink_, Event::About(id, Event::Type::kCreated));
  });
  return job;
}

void Jobs::CheckDevice(const v1::JobSpec& spec) {
  if (spec.device() != v1::DEVICE_CUDA) return;
  const std::vector<Crew> crews = Fleet(store_.database()).Crews();
  // Until some worker has come, there is no telling.
  if (AnyFits(crews, Lane::kCpu, {}) && !AnyFits(crews, Lane::kCuda, {})) {
    throw Refusal(Refusal::Kind::kUnsupported, "CUDA was asked for, and the server has no GPU");
  }
}

void Jobs::Insert(const std::string& owner, const std::string& id, const v1::JobSpec& request,
                  const v1::JobSpec& spec) {
  Database& database = store_.database();
  const Schedule::Place place = Schedule(database).Admit(owner, spec);
  database.Query(
      "INSERT INTO jobs (id, owner, request_id, kind, priority, format, state, stage, lane, "
      "created_at, changed_at, batch, tier, turn) "
      "VALUES (?1, ?2, nullif(?3, ''), ?4, ?5, ?6, 1, ?7, ?8, ?9, ?9, ?10, ?11, ?12)",
      {id, owner, spec.request_id(), KindOf(request), spec.priority(), spec.format(),
       spec.has_pacs() ? v1::Job::STAGE_FETCH : v1::Job::STAGE_DECODE,
       spec.has_pacs() ? Lane::kPacs : Lane::kFiles, Now(), spec.batch(), place.tier, place.turn});
  database.Query("INSERT INTO job_documents (job, spec, report, request) VALUES (?1, ?2, ?3, ?4)",
                 {id, Serialized(spec), Serialized(v1::Report()),
                  request.has_correct() || request.has_pacs() ? Serialized(request) : Value()});
  for (const v1::Input& input : spec.inputs()) {
    database.Query("INSERT INTO blob_uses (job, digest, owner) VALUES (?1, ?2, ?3)",
                   {id, input.digest(), owner});
  }
  if (!spec.has_pacs()) return;
  const v1::PacsSource& source = spec.pacs();
  InsertPacsOrigin(database, id,
                   {source.peer(), source.series_uid(),
                    source.keep_results() ? "" : admission_.pacs_routes.at(source.peer())});
}

v1::Job Jobs::Get(const std::string& owner, const std::string& id) {
  Database& database = store_.database();
  const auto rows =
      database.Query(std::string(kSelectJobs) + "WHERE id = ?1 AND owner = ?2", {id, owner});
  if (rows.empty()) throw Refusal(Refusal::Kind::kNotFound, "there is no such job");
  v1::Job job = ToJob(database, rows[0]);
  for (const Row& row : database.Query(
           "SELECT time_point, digest, size FROM blob_uses JOIN blobs USING (digest, owner) "
           "WHERE job = ?1 AND time_point IS NOT NULL AND output_role = 'labels' "
           "ORDER BY time_point",
           {id})) {
    v1::Part& part = *job.add_parts();
    part.set_time_point(row[0].Int());
    *part.mutable_labels() = ToBlob(row[1], row[2]);
  }
  if (job.state() != v1::Job::STATE_SUCCEEDED) return job;

  for (const Row& row : database.Query("SELECT report FROM job_documents WHERE job = ?1", {id})) {
    *job.mutable_report() = Parsed<v1::Report>(row[0]);
  }
  for (const Row& row :
       database.Query("SELECT output_role, digest, size FROM blob_uses JOIN blobs USING (digest, "
                      "owner) WHERE job = ?1 AND output_role IS NOT NULL AND time_point IS NULL "
                      "ORDER BY output_role",
                      {id})) {
    v1::Output& output = *job.add_outputs();
    output.set_role(row[0].Text());
    *output.mutable_blob() = ToBlob(row[1], row[2]);
  }
  return job;
}

v1::ListJobsResponse Jobs::List(const std::string& owner, const v1::ListJobsRequest& request) {
  const size_t size = request.page_size() == 0 ? 100 : std::min(request.page_size(), 1000U);
  int64_t first = INT64_MAX;
  if (const std::string& token = request.page_token(); !token.empty()) {
    if (std::from_chars(token.data(), token.data() + token.size(), first).ec != std::errc()) {
      throw Refusal("the page token is not one of this server's");
    }
  }
  // An index is used only for a condition that has no alternative.
  const auto rows = store_.database().Query(
      fmt::format("{} WHERE owner = ?1 AND seq <= ?2 AND {} = ?4 AND {} = ?5 "
                  "ORDER BY seq DESC LIMIT ?3",
                  kSelectJobs, request.study_uid().empty() ? "''" : "study_uid",
                  request.accession_number().empty() ? "''" : "accession_number"),
      {owner, first, size + 1, request.study_uid(), request.accession_number()});
  v1::ListJobsResponse page;
  for (const Row& row : std::span(rows).first(std::min(size, rows.size()))) {
    *page.add_jobs() = ToJob(store_.database(), row);
  }
  if (rows.size() > size) page.set_next_page_token(std::to_string(rows.back().back().Int()));
  return page;
}

v1::Job Jobs::Cancel(const std::string& owner, const std::string& id) {
  Get(owner, id);
  EndJob(store_, sink_, id);
  return Get(owner, id);
}

void Jobs::Delete(const std::string& owner, const std::string& id) {
  Cancel(owner, id);
  Remove(id);
}

std::optional<int64_t> Jobs::Expire(const std::string& id) {
  store_.audit().Record({.who = AuditEntry::kRetention, .action = "delete", .job = id});
  return Remove(id);
}

std::optional<int64_t> Jobs::Remove(const std::string& id) {
  Database& database = store_.database();
  std::optional<int64_t> freed_bytes;
  database.Transact([&] {
    if (database.Query("DELETE FROM jobs WHERE id = ?1 RETURNING 1", {id}).empty()) return;
    freed_bytes = 0;
    database.Query("DELETE FROM job_documents WHERE job = ?1", {id});
    RemovePacsOrigin(store_, id);
    for (const Row& use :
         database.Query("DELETE FROM blob_uses WHERE job = ?1 RETURNING owner, digest", {id})) {
      *freed_bytes += store_.blobs().Release(use[0].Text(), use[1].Text());
    }
  });
  store_.caches().Remove(id);
  return freed_bytes;
}

void Jobs::CancelAll() {
  for (const Row& row : store_.database().Query("SELECT id FROM jobs WHERE state <= 2")) {
    EndJob(store_, sink_, row[0].Text());
  }
}

void Jobs::Sweep(const Retention& retention, double now) {
  Database& database = store_.database();
  const auto ended_before = [&](double time) {
    return database.Query(
        "SELECT id FROM jobs WHERE state > 2 AND changed_at < ?1 AND NOT EXISTS (SELECT 1 FROM "
        "pacs_jobs WHERE job = id AND delivery = 1) ORDER BY changed_at",
        {time});
  };
  if (retention.max_age_s > 0) {
    for (const Row& job : ended_before(now - retention.max_age_s)) Expire(job[0].Text());
  }
  if (const auto unused = store_.blobs().Sweep(now - kUnusedBlobLifeS); !unused.empty()) {
    store_.audit().Record({.who = AuditEntry::kRetention, .action = "delete", .blobs = unused});
  }
  const auto excess_bytes = [&] { return store_.blobs().TotalBytes() - retention.max_bytes; };
  if (retention.max_bytes > 0 && excess_bytes() > 0) {
    const std::vector<Row> oldest = ended_before(now - kFetchingTimeS);
    int64_t excess = excess_bytes();
    for (const Row& job : oldest) {
      // A job that is gone shows that another node is at the same work, which is left to it.
      const std::optional<int64_t> freed = excess > 0 ? Expire(job[0].Text()) : std::nullopt;
      if (!freed) break;
      excess -= *freed;
    }
  }
  for (const auto& entry : std::filesystem::directory_iterator(store_.scratch())) {
    const std::string id = entry.path().filename();
    if (database.Query("SELECT 1 FROM jobs WHERE id = ?1 AND state <= 2", {id}).empty()) {
      store_.RemoveScratch(id);
    }
  }
  for (const std::string& id : store_.caches().Jobs()) {
    if (database.Query("SELECT 1 FROM jobs WHERE id = ?1", {id}).empty()) {
      store_.caches().Remove(id);
    }
  }
  store_.caches().Trim(retention.max_cache_bytes);
  if (retention.max_audit_age_s > 0) store_.audit().Trim(retention.max_audit_age_s);
}

}  // namespace tomoseg
