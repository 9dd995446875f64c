#include "server/jobs/pacs_table.h"

#include "base/error.h"
#include "base/uid.h"
#include "server/jobs/job_table.h"

namespace tomoseg {

v1::JobSpec WithPacsDefaults(v1::JobSpec spec, const PacsRoutes& routes) {
  if (!spec.has_pacs()) return spec;
  const v1::PacsSource& source = spec.pacs();
  if (!routes.contains(source.peer())) {
    throw Refusal(Refusal::Kind::kNotFound,
                  "the server's configuration has no peer of that name to fetch from");
  }
  if (!IsUid(source.series_uid()) || (!source.study_uid().empty() && !IsUid(source.study_uid()))) {
    throw Refusal("the UID of a series or a study is up to 64 digits and dots");
  }
  if (source.keep_results()) return spec;
  const bool has_other_format =
      spec.format() != v1::FORMAT_DICOM && spec.format() != v1::JobSpec().format();
  if (spec.has_inspect() || spec.has_convert() || has_other_format) {
    throw Refusal("a peer is sent only segmentations in FORMAT_DICOM: set keep_results");
  }
  spec.set_format(v1::FORMAT_DICOM);
  if (spec.has_vertebrae() && !spec.has_dicom_results()) {
    spec.mutable_dicom_results()->set_measurements(true);
    spec.mutable_dicom_results()->set_picture(true);
  }
  return spec;
}

void DescribePacs(Database& database, v1::Job& job) {
  for (const Row& row : database.Query(
           "SELECT peer, series_uid, replaces, destination, delivery, tries, error, next_try_at, "
           "ended_at FROM pacs_jobs WHERE job = ?1",
           {job.id()})) {
    v1::PacsFacts& facts = *job.mutable_pacs();
    facts.set_peer(row[0].Text());
    facts.set_series_uid(row[1].Text());
    facts.set_replaces_job(row[2].Text());
    if (row[3].Text().empty()) return;
    v1::Delivery& delivery = *facts.mutable_delivery();
    delivery.set_peer(row[3].Text());
    delivery.set_state(row[4].Int<v1::Delivery::State>());
    delivery.set_tries(row[5].Int<int>());
    delivery.set_error(row[6].Text());
    if (!row[8].IsNull()) {
      *delivery.mutable_finish_time() = ToTimestamp(row[8].Real());
    } else if (!delivery.error().empty()) {
      *delivery.mutable_next_try_time() = ToTimestamp(row[7].Real());
    }
  }
}

void InsertPacsOrigin(Database& database, const std::string& job_id, const PacsOrigin& origin) {
  database.Query(
      "INSERT INTO pacs_jobs (job, peer, series_uid, pushed, replaces, destination, delivery) "
      "VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7)",
      {job_id, origin.peer, origin.series_uid, origin.is_pushed, origin.replaces_job,
       origin.destination,
       origin.destination.empty() ? v1::Delivery::STATE_UNSPECIFIED : v1::Delivery::STATE_PENDING});
}

void SetStudy(Database& database, const std::string& job_id, const v1::Study& study) {
  database.Query("UPDATE jobs SET study_uid = ?2, accession_number = ?3 WHERE id = ?1",
                 {job_id, study.uid(), study.accession_number()});
}

void RemovePacsOrigin(Store& store, const std::string& job_id) {
  Database& database = store.database();
  database.Query("DELETE FROM pacs_jobs WHERE job = ?1", {job_id});
  database.Query("DELETE FROM pacs_delivered WHERE job = ?1", {job_id});
  for (const Row& row :
       database.Query("SELECT id FROM pacs_series WHERE job = ?1 AND changes = 0", {job_id})) {
    RemoveSeries(store, row[0].Text());
  }
}

void RemoveSeries(Store& store, const std::string& series_id) {
  Database& database = store.database();
  database.Query("DELETE FROM pacs_series WHERE id = ?1", {series_id});
  database.Query("DELETE FROM pacs_instances WHERE series = ?1", {series_id});
  for (const Row& use : database.Query(
           "DELETE FROM blob_uses WHERE job = ?1 RETURNING owner, digest", {series_id})) {
    store.blobs().Release(use[0].Text(), use[1].Text());
  }
}

}  // namespace tomoseg
