#include "server/store/store.h"

#include <fmt/format.h>

#include <array>

#include "base/error.h"

namespace tomoseg {
namespace {

/// Entry n takes a store from version n to n + 1. A released entry never changes.
constexpr std::array kMigrations = {R"sql(
  CREATE TABLE blobs (
    digest  TEXT NOT NULL,
    owner   TEXT NOT NULL,
    size    INTEGER NOT NULL,
    used_at REAL NOT NULL,
    PRIMARY KEY (digest, owner)
  );

  CREATE TABLE jobs (
    seq          INTEGER PRIMARY KEY AUTOINCREMENT,
    id           TEXT NOT NULL UNIQUE,
    owner        TEXT NOT NULL,
    request_id   TEXT,
    kind         TEXT NOT NULL,
    priority     INTEGER NOT NULL,
    format       INTEGER NOT NULL,           -- v1.Format
    state        INTEGER NOT NULL,           -- v1.Job.State
    stage        INTEGER NOT NULL,           -- v1.Job.Stage
    lane         INTEGER NOT NULL,           -- the workers that run this stage
    parked       INTEGER NOT NULL DEFAULT 0, -- checked, and to be decoded when its turn nears
    progress     REAL NOT NULL DEFAULT 0,
    fence        INTEGER NOT NULL DEFAULT 0, -- rises with each claim
    worker       TEXT,
    lease_until  REAL,
    lost_workers INTEGER NOT NULL DEFAULT 0,
    created_at   REAL NOT NULL,
    changed_at   REAL NOT NULL,              -- when it entered its state
    error        BLOB,                       -- v1.Error
    UNIQUE (owner, request_id)
  );
  CREATE INDEX jobs_by_owner ON jobs (owner, seq);
  CREATE INDEX jobs_in_queue ON jobs (priority DESC, seq) WHERE state <= 2;
  CREATE INDEX jobs_by_end ON jobs (changed_at) WHERE state > 2;

  -- Apart from jobs, whose rows are rewritten with each report of progress.
  CREATE TABLE job_documents (
    job    TEXT PRIMARY KEY,
    spec   BLOB NOT NULL,                    -- v1.JobSpec
    report BLOB NOT NULL                     -- v1.Report
  );

  CREATE TABLE blob_uses (
    job         TEXT NOT NULL,
    digest      TEXT NOT NULL,
    owner       TEXT NOT NULL,
    output_role TEXT                         -- null for an input
  );
  CREATE INDEX blob_uses_by_job ON blob_uses (job);
  CREATE INDEX blob_uses_by_blob ON blob_uses (digest, owner);
)sql",
                                    R"sql(
  ALTER TABLE jobs ADD COLUMN study_uid TEXT;
  ALTER TABLE jobs ADD COLUMN accession_number TEXT;

  -- The jobs whose series came from a peer, and the delivery of their results.
  CREATE TABLE pacs_jobs (
    job         TEXT PRIMARY KEY,
    peer        TEXT NOT NULL,
    series_uid  TEXT NOT NULL,
    pushed      INTEGER NOT NULL,            -- sent unasked, not fetched
    replaces    TEXT NOT NULL,               -- a job, or empty
    destination TEXT NOT NULL,               -- a peer, or empty
    delivery    INTEGER NOT NULL,            -- v1.Delivery.State
    tries       INTEGER NOT NULL DEFAULT 0,
    error       TEXT NOT NULL DEFAULT '',
    next_try_at REAL NOT NULL DEFAULT 0,
    offered     INTEGER NOT NULL DEFAULT 0,  -- the destination may have some of its objects
    ended_at    REAL
  );
  CREATE INDEX pacs_jobs_by_series ON pacs_jobs (series_uid);
  CREATE INDEX pacs_jobs_to_deliver ON pacs_jobs (destination, next_try_at) WHERE delivery = 1;

  -- The outputs that their destination has acknowledged.
  CREATE TABLE pacs_delivered (
    job  TEXT NOT NULL,
    role TEXT NOT NULL,
    PRIMARY KEY (job, role)
  );

  -- A series holds on to its instances' blobs as a job does, by its id in blob_uses.
  CREATE TABLE pacs_series (
    id          TEXT PRIMARY KEY,
    owner       TEXT NOT NULL,
    peer        TEXT NOT NULL,
    series_uid  TEXT NOT NULL,
    pushed      INTEGER NOT NULL,
    destination TEXT NOT NULL,
    job         TEXT,                        -- its latest job, or the one that fetches it
    changes     INTEGER NOT NULL DEFAULT 0,  -- since it was last taken for complete
    arrived_at  REAL NOT NULL                -- of the last instance
  );
  CREATE INDEX pacs_series_by_uid ON pacs_series (series_uid);
  CREATE INDEX pacs_series_by_job ON pacs_series (job);
  CREATE INDEX pacs_series_arriving ON pacs_series (arrived_at) WHERE changes > 0;

  CREATE TABLE pacs_instances (
    series           TEXT NOT NULL,
    sop_instance_uid TEXT NOT NULL,
    digest           TEXT,                   -- null if it was refused
    refusal          TEXT NOT NULL,          -- why, or empty
    study_uid        TEXT NOT NULL,
    accession_number TEXT NOT NULL,
    modality         TEXT NOT NULL,
    description      TEXT NOT NULL,
    slices           INTEGER NOT NULL,
    thickness_mm     REAL NOT NULL,          -- 0 if unstated
    PRIMARY KEY (series, sop_instance_uid)
  );
)sql",
                                    R"sql(
  -- Set for the files of a part: one time point of a result, kept as soon as it is finished.
  ALTER TABLE blob_uses ADD COLUMN time_point INTEGER;
  CREATE UNIQUE INDEX blob_uses_by_part ON blob_uses (job, time_point, output_role)
    WHERE time_point IS NOT NULL;

  -- For a correction, the v1.JobSpec that was sent. Its spec is then that of a seeded job.
  ALTER TABLE job_documents ADD COLUMN request BLOB;
)sql"};

void Migrate(Database& database) {
  const auto version = [&] { return database.Query("PRAGMA user_version")[0][0].Int<size_t>(); };
  if (version() > kMigrations.size()) {
    throw Refusal(
        fmt::format("the data folder has version {}, from a later tomoseg; this one has {}",
                    version(), kMigrations.size()));
  }
  if (version() == kMigrations.size()) return;
  database.Transact([&] {
    for (size_t next = version(); next < kMigrations.size(); ++next) {
      database.Execute(kMigrations[next]);
      database.Execute(fmt::format("PRAGMA user_version = {}", next + 1));
    }
  });
}

/// Makes the data folder on the way.
std::filesystem::path MakeScratch(const std::filesystem::path& folder) {
  MakePrivateFolder(folder / "scratch");
  return folder / "scratch";
}

}  // namespace

Store::Store(const std::filesystem::path& folder, Database::Durability durability)
    : scratch_(MakeScratch(folder)),
      database_(folder / "tomoseg.db", durability),
      blobs_(folder, database_),
      caches_(folder / "caches") {
  Migrate(database_);
}

void Store::RemoveScratch(const std::string& job_id) const {
  std::error_code ignored;  // Its worker may be removing it too; a later sweep takes any rest.
  std::filesystem::remove_all(scratch_ / job_id, ignored);
}

}  // namespace tomoseg
