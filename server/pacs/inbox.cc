#include "server/pacs/inbox.h"

#include <grpc/status.h>

#include <algorithm>

#include "server/access/settings.h"
#include "server/jobs/job_table.h"
#include "server/jobs/pacs_table.h"

namespace tomoseg::pacs {
namespace {

const std::string kOwner = kLocalOwner;

}  // namespace

std::vector<Row> Inbox::FindPushed(const Peer& peer, const std::string& series_uid) {
  return store_.database().Query(
      "SELECT id FROM pacs_series WHERE series_uid = ?1 AND destination = ?2 AND pushed = 1",
      {series_uid, peer.results_to});
}

std::vector<Row> Inbox::FindFetches(const std::string& peer, const std::string& series_uid) {
  return store_.database().Query(
      "SELECT pacs_series.id, jobs.owner FROM pacs_series JOIN jobs ON jobs.id = job "
      "WHERE series_uid = ?1 AND peer = ?2 AND pushed = 0 AND state = 2",
      {series_uid, peer});
}

std::string Inbox::DigestOf(const std::string& series_id, const std::string& sop_instance_uid) {
  const auto rows = store_.database().Query(
      "SELECT digest FROM pacs_instances WHERE series = ?1 AND sop_instance_uid = ?2 AND "
      "digest IS NOT NULL",
      {series_id, sop_instance_uid});
  return rows.empty() ? "" : rows[0][0].Text();
}

bool Inbox::DeservesAnotherTry(const std::string& series_id) {
  const auto ended = store_.database().Query(
      "SELECT error FROM pacs_series JOIN jobs ON jobs.id = job WHERE pacs_series.id = ?1 AND "
      "state IN (?2, ?3)",
      {series_id, v1::Job::STATE_FAILED, v1::Job::STATE_CANCELLED});
  return !ended.empty() && (ended[0][0].IsNull() ||
                            Parsed<v1::Error>(ended[0][0]).code() != GRPC_STATUS_INVALID_ARGUMENT);
}

void Inbox::Put(const std::string& series_id, const std::string& owner, const Arrival& arrival) {
  Database& database = store_.database();
  const std::string earlier = DigestOf(series_id, arrival.sop_instance_uid);
  if (!arrival.file && !earlier.empty()) return;
  const SeriesTraits& traits = arrival.traits;
  database.Query(
      "INSERT INTO pacs_instances (series, sop_instance_uid, digest, refusal, study_uid, "
      "accession_number, modality, description, slices, thickness_mm) "
      "VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10) ON CONFLICT (series, sop_instance_uid) "
      "DO UPDATE SET (digest, refusal, study_uid, accession_number, modality, description, slices, "
      "thickness_mm) = (?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10)",
      {series_id, arrival.sop_instance_uid, arrival.file ? Value(arrival.file->digest) : Value(),
       arrival.refusal, arrival.study.uid(), arrival.study.accession_number(), traits.modality,
       traits.description, traits.slices, traits.thickness_mm});
  if (!arrival.file) return;
  store_.blobs().Keep(owner, *arrival.file);
  if (earlier == arrival.file->digest) return;
  database.Query("INSERT INTO blob_uses (job, digest, owner) VALUES (?1, ?2, ?3)",
                 {series_id, arrival.file->digest, owner});
  // The earlier blob is left to the sweep, since a crash could undo this transaction.
  if (!earlier.empty()) {
    database.Query("DELETE FROM blob_uses WHERE job = ?1 AND digest = ?2", {series_id, earlier});
  }
}

bool Inbox::AddPushed(const Peer& peer, const Arrival& arrival, const SameImage& same_image) {
  Database& database = store_.database();
  // Comparing images is slow, so it comes before the transaction.
  std::string twin;
  for (const Row& series : FindPushed(peer, arrival.series_uid)) {
    const std::string held = DigestOf(series[0].Text(), arrival.sop_instance_uid);
    if (arrival.file && !held.empty() && held != arrival.file->digest &&
        same_image(store_.blobs().Path(kOwner, held), arrival.file->path)) {
      twin = held;
    }
  }

  bool is_news = true;
  database.Transact([&] {
    const auto found = FindPushed(peer, arrival.series_uid);
    const std::string id = found.empty() ? RandomId() : found[0][0].Text();
    if (found.empty()) {
      database.Query(
          "INSERT INTO pacs_series (id, owner, peer, series_uid, pushed, destination, arrived_at) "
          "VALUES (?1, ?2, ?3, ?4, 1, ?5, ?6)",
          {id, kOwner, peer.name, arrival.series_uid, peer.results_to, Now()});
    }
    const std::string held = DigestOf(id, arrival.sop_instance_uid);
    is_news = held.empty() || (arrival.file && held != arrival.file->digest && held != twin);
    if (is_news) Put(id, kOwner, arrival);
    database.Query("UPDATE pacs_series SET changes = changes + ?2, arrived_at = ?3 WHERE id = ?1",
                   {id, is_news || DeservesAnotherTry(id), Now()});
  });
  return is_news;
}

std::vector<ChangedSeries> Inbox::QuietSince(double time) {
  std::vector<ChangedSeries> series;
  for (const Row& row : store_.database().Query(
           "SELECT id, owner, peer, series_uid, destination, coalesce(job, ''), changes "
           "FROM pacs_series WHERE changes > 0 AND arrived_at < ?1 ORDER BY arrived_at",
           {time})) {
    series.push_back({row[0].Text(), row[1].Text(), row[2].Text(), row[3].Text(), row[4].Text(),
                      row[5].Text(), row[6].Int()});
  }
  return series;
}

void Inbox::Settle(const ChangedSeries& series, const std::string& job_id) {
  // If another gateway got here first, this undoes the caller's transaction.
  if (store_.database()
          .Query("UPDATE pacs_series SET changes = changes - ?2, job = nullif(?3, '') WHERE "
                 "id = ?1 AND changes >= ?2 AND coalesce(job, '') = ?4 RETURNING 1",
                 {series.id, series.changes, job_id, series.job})
          .empty()) {
    throw std::runtime_error("the series has been dealt with meanwhile");
  }
}

int64_t Inbox::CountChanged() {
  return store_.database().Query("SELECT count(*) FROM pacs_series WHERE changes > 0")[0][0].Int();
}

std::string Inbox::OpenFetch(const std::string& owner, const std::string& job_id,
                             const v1::PacsSource& source) {
  CloseFetch(job_id);
  std::string id = RandomId();
  store_.database().Query(
      "INSERT INTO pacs_series (id, owner, peer, series_uid, pushed, destination, job, arrived_at) "
      "VALUES (?1, ?2, ?3, ?4, 0, '', ?5, ?6) ON CONFLICT DO NOTHING",
      {id, owner, source.peer(), source.series_uid(), job_id, Now()});
  return id;
}

bool Inbox::IsBeingFetched(const std::string& peer, const std::string& series_uid) {
  return !FindFetches(peer, series_uid).empty();
}

void Inbox::AddFetched(const std::string& peer, Arrival& arrival) {
  store_.database().Transact([&] {
    for (const Row& series : FindFetches(peer, arrival.series_uid)) {
      const std::string& owner = series[1].Text();
      Put(series[0].Text(), owner, arrival);
      if (arrival.file) arrival.file->path = store_.blobs().Path(owner, arrival.file->digest);
    }
  });
}

void Inbox::CloseFetch(const std::string& job_id) {
  Database& database = store_.database();
  database.Transact([&] {
    for (const Row& row : database.Query("SELECT id FROM pacs_series WHERE job = ?1", {job_id})) {
      RemoveSeries(store_, row[0].Text());
    }
  });
}

Contents Inbox::ContentsOf(const std::string& series_id) {
  Contents contents;
  SeriesTraits& traits = contents.traits;
  for (const Row& row : store_.database().Query(
           "SELECT digest, refusal, study_uid, accession_number, modality, description, slices, "
           "thickness_mm FROM pacs_instances WHERE series = ?1 ORDER BY sop_instance_uid",
           {series_id})) {
    traits.slices += row[6].Int();
    traits.thickness_mm = std::max(traits.thickness_mm, row[7].Real());
    if (row[0].IsNull()) {
      ++contents.holes;
      contents.refusal = row[1].Text();
      continue;
    }
    if (contents.digests.empty()) {
      contents.study.set_uid(row[2].Text());
      contents.study.set_accession_number(row[3].Text());
      traits.modality = row[4].Text();
      traits.description = row[5].Text();
    }
    contents.digests.push_back(row[0].Text());
  }
  return contents;
}

void Inbox::Sweep(double time) {
  Database& database = store_.database();
  database.Transact([&] {
    for (const Row& row :
         database.Query("SELECT id FROM pacs_series WHERE arrived_at < ?1 AND NOT EXISTS "
                        "(SELECT 1 FROM jobs WHERE jobs.id = job)",
                        {time})) {
      store_.audit().Record({.who = AuditEntry::kRetention,
                             .action = "delete",
                             .blobs = ContentsOf(row[0].Text()).digests});
      RemoveSeries(store_, row[0].Text());
    }
  });
}

}  // namespace tomoseg::pacs
