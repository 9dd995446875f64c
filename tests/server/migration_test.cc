#include <gmock/gmock.h>

#include <fstream>

#include "server/jobs/job_table.h"
#include "server/jobs/jobs.h"
#include "server/jobs/queue.h"
#include "tests/support/data.h"

namespace tomoseg {
namespace {

/// As release 0.1 wrote it.
constexpr const char* kVersion1 = R"sql(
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
  PRAGMA user_version = 1;
)sql";

void Ignore(const Event& /*event*/) {}

/// A store with a job that has succeeded and one that was running, both of `spec`.
void WriteVersion1(const std::filesystem::path& folder, const v1::JobSpec& spec) {
  const std::string& digest = spec.inputs(0).digest();
  std::filesystem::create_directory(folder / "blobs");
  std::ofstream(folder / "blobs" / digest) << "scan";
  Database old(folder / "tomoseg.db", Database::Durability::kRelaxed);
  old.Execute(kVersion1);
  old.Query("INSERT INTO blobs VALUES (?1, 'ann', 4, 1.0)", {digest});
  old.Execute(
      "INSERT INTO jobs (id, owner, request_id, kind, priority, format, state, stage, lane, "
      "created_at, changed_at) VALUES ('done', 'ann', 'once', 'convert', 0, 0, 3, 1, 0, 1.0, 2.0), "
      "('running', 'ann', NULL, 'convert', 0, 0, 2, 1, 0, 3.0, 4.0)");
  v1::Report report;
  report.add_notes("kept");
  old.Query("INSERT INTO job_documents SELECT id, ?1, ?2 FROM jobs",
            {Serialized(spec), Serialized(report)});
  old.Query("INSERT INTO blob_uses SELECT id, ?1, 'ann', NULL FROM jobs", {digest});
  old.Query("INSERT INTO blob_uses VALUES ('done', ?1, 'ann', 'image')", {digest});
}

TEST(Migration, TheJobsOfVersion1Survive) {
  v1::JobSpec spec;
  spec.set_request_id("once");
  spec.mutable_convert();
  v1::Input& input = *spec.add_inputs();
  input.set_role("image");
  input.set_digest(Sha256().Add(AsBytes("scan")).Finish());
  const TemporaryFolder folder;
  WriteVersion1(folder.path(), spec);

  Store store(folder.path(), Database::Durability::kRelaxed);
  Jobs jobs(store, {}, Ignore);
  jobs.Sweep({});
  EXPECT_EQ(jobs.List("ann", {}).jobs_size(), 2);
  const v1::Job done = jobs.Create("ann", spec);
  EXPECT_EQ(done.id(), "done");
  EXPECT_EQ(done.state(), v1::Job::STATE_SUCCEEDED);
  EXPECT_THAT(done.report().notes(), testing::ElementsAre("kept"));
  EXPECT_FALSE(done.has_pacs() || done.has_study());
  ASSERT_EQ(done.outputs_size(), 1);
  EXPECT_EQ(MappedFile(store.blobs().Path("ann", done.outputs(0).blob().digest())).text(), "scan");

  Queue queue(store, {}, Ignore);
  queue.Recover();
  queue.Succeed(queue.Claim(Lane::kFiles, "worker").value(), {});
  EXPECT_EQ(jobs.Get("ann", "running").state(), v1::Job::STATE_SUCCEEDED);
  jobs.Delete("ann", "done");
  jobs.Delete("ann", "running");
  EXPECT_TRUE(std::filesystem::is_empty(folder / "blobs"));
}

}  // namespace
}  // namespace tomoseg
