#include "server/pacs/outbox.h"

#include <algorithm>
#include <cmath>

#include "server/jobs/job_table.h"
#include "server/jobs/pacs_table.h"

namespace tomoseg::pacs {

double BackOffS(double first_s, int tries) {
  constexpr double kLongestS = 300;
  return std::min(std::ldexp(first_s, tries - 1), std::max(first_s, kLongestS));
}

v1::Report Outbox::ReportOf(const std::string& job_id) {
  const auto rows =
      store_.database().Query("SELECT report FROM job_documents WHERE job = ?1", {job_id});
  return rows.empty() ? v1::Report() : Parsed<v1::Report>(rows[0][0]);
}

std::optional<Parcel> Outbox::Claim(const std::string& destination, double now) {
  Database& database = store_.database();
  const auto first_due = [&] {
    return database.Query(
        "SELECT id, owner, tries, state, jobs.error, spec FROM pacs_jobs JOIN jobs ON id = job "
        "JOIN job_documents USING (job) WHERE delivery = 1 AND destination = ?1 AND "
        "next_try_at <= ?2 AND state > 2 AND NOT EXISTS (SELECT 1 FROM pacs_series WHERE "
        "pacs_series.job = pacs_jobs.job AND changes > 0) ORDER BY next_try_at LIMIT 1",
        {destination, now});
  };
  if (first_due().empty()) return std::nullopt;  // An idle courier takes no write lock.

  std::optional<Parcel> parcel;
  database.Transact([&] {
    for (const Row& row : first_due()) {
      parcel = {row[0].Text(),
                row[1].Text(),
                row[2].Int<int>() + 1,
                row[3].Int<v1::Job::State>(),
                row[4].IsNull() ? v1::Error() : Parsed<v1::Error>(row[4]),
                Parsed<v1::JobSpec>(row[5])};
      const v1::Report report = ReportOf(parcel->job_id);
      parcel->objects.assign(report.dicom_objects().begin(), report.dicom_objects().end());
      database.Query(
          "UPDATE pacs_jobs SET tries = ?2, next_try_at = ?3 WHERE job = ?1",
          {parcel->job_id, parcel->tries, now + BackOffS(first_retry_s_, parcel->tries)});
    }
  });
  return parcel;
}

void Outbox::AddNotice(Parcel& parcel, const v1::DicomObject& notice, const SealedFile& file) {
  Database& database = store_.database();
  database.Transact([&] {
    v1::Report report = ReportOf(parcel.job_id);
    if (report.dicom_objects().empty()) {
      *report.add_dicom_objects() = notice;
      const bool exists =
          !database
               .Query("UPDATE job_documents SET report = ?2 WHERE job = ?1 RETURNING 1",
                      {parcel.job_id, Serialized(report)})
               .empty();
      if (!exists) throw std::runtime_error("the job has been deleted");
      store_.blobs().Keep(parcel.owner, file);
      database.Query(
          "INSERT INTO blob_uses (job, digest, owner, output_role) VALUES (?1, ?2, ?3, ?4)",
          {parcel.job_id, file.digest, parcel.owner, notice.role()});
    }
    parcel.objects = {report.dicom_objects(0)};
  });
}

std::vector<OutgoingFile> Outbox::Unsent(const Parcel& parcel) {
  std::vector<OutgoingFile> files;
  for (const v1::DicomObject& object : parcel.objects) {
    for (const Row& row : store_.database().Query(
             "SELECT digest FROM blob_uses WHERE job = ?1 AND output_role = ?2 AND "
             "time_point IS NULL AND NOT EXISTS "
             "(SELECT 1 FROM pacs_delivered WHERE job = ?1 AND role = ?2)",
             {parcel.job_id, object.role()})) {
      files.push_back({object, store_.blobs().Path(parcel.owner, row[0].Text())});
    }
  }
  return files;
}

bool Outbox::Offer(const Parcel& parcel) {
  // Workers do not sync their commits. This one does, and so fixes the UIDs that they chose.
  return !store_.database()
              .Query("UPDATE pacs_jobs SET offered = 1 WHERE job = ?1 AND delivery = 1 RETURNING 1",
                     {parcel.job_id})
              .empty();
}

void Outbox::Acknowledge(const Parcel& parcel, const v1::DicomObject& object) {
  store_.database().Query(
      "INSERT INTO pacs_delivered (job, role) SELECT job, ?2 FROM pacs_jobs WHERE job = ?1 "
      "ON CONFLICT DO NOTHING",
      {parcel.job_id, object.role()});
}

void Outbox::PutOff(const Parcel& parcel, const std::string& error, double now) {
  store_.database().Query(
      "UPDATE pacs_jobs SET error = ?2, next_try_at = ?3 WHERE job = ?1 AND delivery = 1",
      {parcel.job_id, error, now + BackOffS(first_retry_s_, parcel.tries)});
}

void Outbox::End(const std::string& job_id, v1::Delivery::State state, const std::string& error) {
  store_.database().Query(
      "UPDATE pacs_jobs SET delivery = ?2, error = ?3, ended_at = ?4 WHERE job = ?1 AND "
      "delivery = 1",
      {job_id, state, error, Now()});
}

std::vector<v1::DicomObject> Outbox::Standing(const std::string& destination,
                                              const std::string& series_uid) {
  std::vector<v1::DicomObject> objects;
  for (const Row& row : store_.database().Query(
           "SELECT id, EXISTS (SELECT 1 FROM pacs_delivered WHERE pacs_delivered.job = id) "
           "FROM pacs_jobs JOIN jobs ON id = job WHERE series_uid = ?1 AND destination = ?2 AND "
           "pushed = 1 AND offered = 1 ORDER BY seq DESC",
           {series_uid, destination})) {
    const v1::Report report = ReportOf(row[0].Text());
    objects.insert(objects.begin(), report.dicom_objects().begin(), report.dicom_objects().end());
    if (row[1].Int<bool>()) break;
  }
  return objects;
}

std::vector<std::string> Outbox::GiveUp(double time) {
  std::vector<std::string> jobs;
  for (const Row& row : store_.database().Query(
           "UPDATE pacs_jobs SET delivery = ?2, ended_at = ?3 WHERE delivery = 1 AND EXISTS "
           "(SELECT 1 FROM jobs WHERE id = job AND state > 2 AND changed_at < ?1) RETURNING job",
           {time, v1::Delivery::STATE_FAILED, Now()})) {
    jobs.push_back(row[0].Text());
  }
  return jobs;
}

std::map<std::string, Backlog> Outbox::Backlogs(double now) {
  std::map<std::string, Backlog> backlogs;
  for (const Row& row : store_.database().Query(
           "SELECT destination, delivery, count(*), min(changed_at) FROM pacs_jobs JOIN jobs ON "
           "id = job WHERE state > 2 AND delivery IN (1, ?1) GROUP BY destination, delivery",
           {v1::Delivery::STATE_FAILED})) {
    Backlog& backlog = backlogs[row[0].Text()];
    if (row[1].Int() == v1::Delivery::STATE_FAILED) {
      backlog.failed = row[2].Int();
    } else {
      backlog.pending = row[2].Int();
      backlog.delay_s = now - row[3].Real();
    }
  }
  return backlogs;
}

}  // namespace tomoseg::pacs
