#include "server/store/migrations.h"

#include <fmt/format.h>

#include <array>

#include "base/error.h"

namespace tomoseg {
namespace {

struct Migration {
  const char* sql;
  /// Whether the programs before it can no longer use the database. They can if it only adds
  /// tables, indexes and columns with defaults, and then nodes can be upgraded one by one.
  bool breaks_older = false;
};

/// Entry n takes a store from version n to n + 1. A released entry never changes.
constexpr std::array kMigrations = {
    Migration{R"sql(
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
)sql"},
    Migration{R"sql(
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
)sql"},
    Migration{R"sql(
  -- Set for the files of a part: one time point of a result, kept as soon as it is finished.
  ALTER TABLE blob_uses ADD COLUMN time_point INTEGER;
  CREATE UNIQUE INDEX blob_uses_by_part ON blob_uses (job, time_point, output_role)
    WHERE time_point IS NOT NULL;

  -- For a correction, the v1.JobSpec that was sent. Its spec is then that of a seeded job.
  ALTER TABLE job_documents ADD COLUMN request BLOB;
)sql"},
    Migration{R"sql(
  -- The order of the queue is tier, turn, seq: see schedule.h.
  ALTER TABLE jobs ADD COLUMN batch INTEGER NOT NULL DEFAULT 0;
  ALTER TABLE jobs ADD COLUMN tier INTEGER NOT NULL DEFAULT 0;
  ALTER TABLE jobs ADD COLUMN turn INTEGER NOT NULL DEFAULT 0;
  UPDATE jobs SET tier = -2 * priority WHERE state <= 2;
  -- The lane that will segment it, from its first decoding until it has been segmented.
  -- A job is now `parked` until fewer than that many wait ahead of it for this lane.
  ALTER TABLE jobs ADD COLUMN bound_for INTEGER;
  -- The memory that this stage needs.
  ALTER TABLE jobs ADD COLUMN host_bytes INTEGER NOT NULL DEFAULT 0;
  ALTER TABLE jobs ADD COLUMN gpu_bytes INTEGER NOT NULL DEFAULT 0;
  -- Where it runs.
  ALTER TABLE jobs ADD COLUMN node TEXT NOT NULL DEFAULT '';
  ALTER TABLE jobs ADD COLUMN gpu INTEGER NOT NULL DEFAULT 0;
  ALTER TABLE jobs ADD COLUMN on_spare INTEGER NOT NULL DEFAULT 0;
  -- The fence of its last decoding, which names its scratch folder.
  ALTER TABLE jobs ADD COLUMN scratch INTEGER NOT NULL DEFAULT 0;
  -- How often it has met a full disk, and when it may try again.
  ALTER TABLE jobs ADD COLUMN delays INTEGER NOT NULL DEFAULT 0;
  ALTER TABLE jobs ADD COLUMN not_before REAL NOT NULL DEFAULT 0;

  DROP INDEX jobs_in_queue;
  CREATE INDEX jobs_in_queue ON jobs (state, tier, turn) WHERE state <= 2;
  CREATE INDEX jobs_in_turn ON jobs (owner, tier, turn) WHERE state <= 2;
  CREATE INDEX jobs_waiting ON jobs (lane, tier, turn, seq) WHERE state = 1 AND parked = 0;
  CREATE INDEX jobs_parked ON jobs (bound_for, tier, turn, seq) WHERE state = 1 AND parked > 0;
  CREATE INDEX jobs_bound ON jobs (bound_for, tier, turn, seq)
    WHERE state <= 2 AND bound_for IS NOT NULL;
  CREATE INDEX jobs_by_study ON jobs (owner, study_uid, seq) WHERE study_uid IS NOT NULL;
  CREATE INDEX jobs_by_accession ON jobs (owner, accession_number, seq)
    WHERE accession_number IS NOT NULL;

  -- What each node has, or had, in each lane.
  CREATE TABLE workers (
    node       TEXT NOT NULL,
    lane       INTEGER NOT NULL,
    pool       TEXT NOT NULL,
    ready      INTEGER NOT NULL,             -- how many
    host_bytes INTEGER NOT NULL,
    gpu_bytes  INTEGER NOT NULL,
    seen_at    REAL NOT NULL,
    live_until REAL NOT NULL,
    PRIMARY KEY (node, lane)
  );

  -- A job's worker asks idle ones to share a volume's pieces: see invitations.h.
  CREATE TABLE invitations (
    id         TEXT PRIMARY KEY,
    job        TEXT NOT NULL,
    fence      INTEGER NOT NULL,
    time_point INTEGER NOT NULL,
    size       INTEGER NOT NULL,
    taken      INTEGER NOT NULL DEFAULT 0    -- how many pieces
  );
  CREATE TABLE helpers (
    invitation TEXT NOT NULL,
    worker     TEXT NOT NULL,
    node       TEXT NOT NULL,
    has_left   INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (invitation, worker)
  );

  -- The mark of the shared folder that belongs to a PostgreSQL database.
  CREATE TABLE volume (id TEXT NOT NULL);
)sql"},
    Migration{R"sql(
  -- The sum of each owner's blobs, so that checking a quota adds up nothing.
  CREATE TABLE owners (
    owner TEXT PRIMARY KEY,
    bytes INTEGER NOT NULL
  );
  INSERT INTO owners SELECT owner, sum(size) FROM blobs GROUP BY owner;

  -- Room within a quota for uploads that are not yet blobs.
  CREATE TABLE reservations (
    owner      TEXT NOT NULL,
    upload     TEXT NOT NULL,
    bytes      INTEGER NOT NULL,
    changed_at REAL NOT NULL,
    PRIMARY KEY (owner, upload)
  );
)sql"},
};

struct Version {
  size_t number = 0;
  /// The earliest version whose programs can use it.
  size_t oldest_user = 0;
};

Version ReadVersion(Database& database) {
  if (!database.IsShared()) {
    const auto number = database.Query("PRAGMA user_version")[0][0].Int<size_t>();
    return {number, number};
  }
  // Unlike to_regclass, this sees a table that another node has only just committed.
  if (database
          .Query("SELECT 1 FROM pg_tables WHERE tablename = 'store_version' AND "
                 "schemaname = current_schema()")
          .empty()) {
    return {};
  }
  const Row row = database.Query("SELECT number, oldest_user FROM store_version").at(0);
  return {row[0].Int<size_t>(), row[1].Int<size_t>()};
}

void WriteVersion(Database& database, const Version& version) {
  if (!database.IsShared()) {
    return database.Execute(fmt::format("PRAGMA user_version = {}", version.number));
  }
  database.Execute(
      "CREATE TABLE IF NOT EXISTS store_version (number INTEGER, oldest_user INTEGER); "
      "DELETE FROM store_version");
  database.Query("INSERT INTO store_version VALUES (?1, ?2)",
                 {version.number, version.oldest_user});
}

/// Throws a Refusal if it is too new.
bool IsUsable(const Version& version) {
  if (version.oldest_user > kMigrations.size()) {
    throw Refusal(fmt::format("the store has version {}, from a later tomoseg; this one has {}",
                              version.number, kMigrations.size()));
  }
  return version.number >= kMigrations.size();
}

}  // namespace

void Migrate(Database& database) {
  if (IsUsable(ReadVersion(database))) return;
  database.Transact([&] {
    Version version = ReadVersion(database);
    if (IsUsable(version)) return;
    while (version.number < kMigrations.size()) {
      const Migration& migration = kMigrations[version.number++];
      database.Execute(migration.sql);
      if (migration.breaks_older) version.oldest_user = version.number;
    }
    WriteVersion(database, version);
  });
}

}  // namespace tomoseg
