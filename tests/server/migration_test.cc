#include <gmock/gmock.h>

#include <fstream>

#include "server/jobs/job_table.h"
#include "server/jobs/jobs.h"
#include "server/jobs/queue.h"
#include "tests/support/data.h"

namespace tomoseg {
namespace {

/// What each released version added to the one before, with rows that use it.
constexpr std::array kReleased = {R"sql(
  CREATE TABLE blobs (digest TEXT NOT NULL, owner TEXT NOT NULL, size INTEGER NOT NULL, used_at
    REAL NOT NULL, PRIMARY KEY (digest, owner));
  CREATE TABLE jobs (seq INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL UNIQUE, owner TEXT
    NOT NULL, request_id TEXT, kind TEXT NOT NULL, priority INTEGER NOT NULL, format INTEGER NOT
    NULL, state INTEGER NOT NULL, stage INTEGER NOT NULL, lane INTEGER NOT NULL, parked INTEGER
    NOT NULL DEFAULT 0, progress REAL NOT NULL DEFAULT 0, fence INTEGER NOT NULL DEFAULT 0, worker
    TEXT, lease_until REAL, lost_workers INTEGER NOT NULL DEFAULT 0, created_at REAL NOT NULL,
    changed_at REAL NOT NULL, error BLOB, UNIQUE (owner, request_id));
  CREATE INDEX jobs_by_owner ON jobs (owner, seq);
  CREATE INDEX jobs_in_queue ON jobs (priority DESC, seq) WHERE state <= 2;
  CREATE INDEX jobs_by_end ON jobs (changed_at) WHERE state > 2;
  CREATE TABLE job_documents (job TEXT PRIMARY KEY, spec BLOB NOT NULL, report BLOB NOT NULL);
  CREATE TABLE blob_uses (job TEXT NOT NULL, digest TEXT NOT NULL, owner TEXT NOT NULL,
    output_role TEXT);
  CREATE INDEX blob_uses_by_job ON blob_uses (job);
  CREATE INDEX blob_uses_by_blob ON blob_uses (digest, owner);
  INSERT INTO jobs (id, owner, request_id, kind, priority, format, state, stage, lane, parked,
    created_at, changed_at) VALUES ('done', 'ann', 'once', 'convert', 0, 0, 3, 1, 0, 0, 1.0, 2.0),
    ('running', 'ann', NULL, 'convert', 0, 0, 2, 2, 1, 0, 3.0, 4.0),
    ('parked', 'ann', NULL, 'convert', 1, 0, 1, 1, 0, 1, 5.0, 6.0);
  INSERT INTO job_documents SELECT id, '', '' FROM jobs;
  INSERT INTO blob_uses SELECT id, '', 'ann', NULL FROM jobs;
  INSERT INTO blob_uses VALUES ('done', '', 'ann', 'image');
  PRAGMA user_version = 1;
)sql",
                                  R"sql(
  ALTER TABLE jobs ADD COLUMN study_uid TEXT;
  ALTER TABLE jobs ADD COLUMN accession_number TEXT;
  CREATE TABLE pacs_jobs (job TEXT PRIMARY KEY, peer TEXT NOT NULL, series_uid TEXT NOT NULL,
    pushed INTEGER NOT NULL, replaces TEXT NOT NULL, destination TEXT NOT NULL, delivery INTEGER
    NOT NULL, tries INTEGER NOT NULL DEFAULT 0, error TEXT NOT NULL DEFAULT '', next_try_at REAL
    NOT NULL DEFAULT 0, offered INTEGER NOT NULL DEFAULT 0, ended_at REAL);
  CREATE INDEX pacs_jobs_by_series ON pacs_jobs (series_uid);
  CREATE INDEX pacs_jobs_to_deliver ON pacs_jobs (destination, next_try_at) WHERE delivery = 1;
  CREATE TABLE pacs_delivered (job TEXT NOT NULL, role TEXT NOT NULL, PRIMARY KEY (job, role));
  CREATE TABLE pacs_series (id TEXT PRIMARY KEY, owner TEXT NOT NULL, peer TEXT NOT NULL,
    series_uid TEXT NOT NULL, pushed INTEGER NOT NULL, destination TEXT NOT NULL, job TEXT,
    changes INTEGER NOT NULL DEFAULT 0, arrived_at REAL NOT NULL);
  CREATE INDEX pacs_series_by_uid ON pacs_series (series_uid);
  CREATE INDEX pacs_series_by_job ON pacs_series (job);
  CREATE INDEX pacs_series_arriving ON pacs_series (arrived_at) WHERE changes > 0;
  CREATE TABLE pacs_instances (series TEXT NOT NULL, sop_instance_uid TEXT NOT NULL, digest TEXT,
    refusal TEXT NOT NULL, study_uid TEXT NOT NULL, accession_number TEXT NOT NULL, modality TEXT
    NOT NULL, description TEXT NOT NULL, slices INTEGER NOT NULL, thickness_mm REAL NOT NULL,
    PRIMARY KEY (series, sop_instance_uid));
  UPDATE jobs SET study_uid = '1.2', accession_number = 'A1' WHERE id = 'done';
  INSERT INTO pacs_jobs (job, peer, series_uid, pushed, replaces, destination, delivery, tries)
    VALUES ('done', 'main', '1.2.3', 1, '', 'main', 1, 2);
  PRAGMA user_version = 2;
)sql",
                                  R"sql(
  ALTER TABLE blob_uses ADD COLUMN time_point INTEGER;
  CREATE UNIQUE INDEX blob_uses_by_part ON blob_uses (job, time_point, output_role)
    WHERE time_point IS NOT NULL;
  ALTER TABLE job_documents ADD COLUMN request BLOB;
  INSERT INTO blob_uses VALUES ('running', '', 'ann', 'labels', 7);
  PRAGMA user_version = 3;
)sql"};

void Ignore(const Event& /*event*/) {}

/// A store with a job that has succeeded, one that was running and an urgent one, all of `spec`.
void WriteStore(const std::filesystem::path& folder, int version, const v1::JobSpec& spec) {
  const std::string& digest = spec.inputs(0).digest();
  std::filesystem::create_directory(folder / "blobs");
  std::ofstream(folder / "blobs" / digest) << "scan";
  Database old(folder / "tomoseg.db", Database::Durability::kRelaxed);
  for (const char* sql : std::span(kReleased).first(version)) old.Execute(sql);
  old.Query("INSERT INTO blobs VALUES (?1, 'ann', 4, 1.0)", {digest});
  old.Query("UPDATE blob_uses SET digest = ?1", {digest});
  v1::Report report;
  report.add_notes("kept");
  old.Query("UPDATE job_documents SET spec = ?1, report = ?2",
            {Serialized(spec), Serialized(report)});
}

using Migration = testing::TestWithParam<int>;

TEST_P(Migration, TheJobsSurvive) {
  const int version = GetParam();
  v1::JobSpec spec;
  spec.set_request_id("once");
  spec.mutable_convert();
  v1::Input& input = *spec.add_inputs();
  input.set_role("image");
  input.set_digest(Sha256().Add(AsBytes("scan")).Finish());
  const TemporaryFolder folder;
  WriteStore(folder.path(), version, spec);

  Store store(folder.path(), Database::Durability::kRelaxed);
  Jobs jobs(store, {}, Ignore);
  jobs.Sweep({});
  EXPECT_EQ(jobs.List("ann", {}).jobs_size(), 3);
  EXPECT_EQ(store.blobs().BytesOf("ann"), 4);
  const v1::Job done = jobs.Create("ann", spec);
  EXPECT_EQ(done.id(), "done");
  EXPECT_EQ(done.state(), v1::Job::STATE_SUCCEEDED);
  EXPECT_THAT(done.report().notes(), testing::ElementsAre("kept"));
  EXPECT_EQ(done.study().accession_number(), version >= 2 ? "A1" : "");
  EXPECT_EQ(done.pacs().delivery().tries(), version >= 2 ? 2 : 0);
  ASSERT_EQ(done.outputs_size(), 1);
  EXPECT_EQ(MappedFile(store.blobs().Path("ann", done.outputs(0).blob().digest())).text(), "scan");

  Queue queue(store, {}, Ignore);
  queue.Recover();
  for (const std::string id : {"parked", "running"}) {
    const Lease lease = queue.Claim(Lane::kFiles, "worker").value();
    EXPECT_EQ(lease.job_id, id);
    EXPECT_EQ(queue.Part(lease, 7).size(), id == "running" && version >= 3 ? 1 : 0);
    queue.Succeed(lease, {});
    EXPECT_EQ(jobs.Get("ann", id).state(), v1::Job::STATE_SUCCEEDED);
    jobs.Delete("ann", id);
  }
  jobs.Delete("ann", "done");
  EXPECT_TRUE(std::filesystem::is_empty(folder / "blobs"));
}

INSTANTIATE_TEST_SUITE_P(FromVersion, Migration, testing::Values(1, 2, 3),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace tomoseg
