#pragma once

#include <filesystem>
#include <string>

#include "server/store/audit_log.h"
#include "server/store/blobs.h"
#include "server/store/caches.h"
#include "server/store/database.h"

namespace tomoseg {

/// All that a server keeps: its data folder and its database, which is SQLite in that folder or
/// PostgreSQL.
class Store {
 public:
  /// Creates the store, or brings one of an earlier version up to date. Throws a Refusal for one
  /// of a later version, and for a folder that belongs to another database.
  Store(const std::filesystem::path& folder, Database::Durability durability,
        const DatabaseOptions& options = {});

  Database& database() { return database_; }
  Blobs& blobs() { return blobs_; }
  Caches& caches() { return caches_; }
  const AuditLog& audit() const { return audit_; }

  /// What passes between the stages of unfinished jobs, in a folder for each. It can all be made
  /// again from the blobs, so it is no part of the store's format.
  const std::filesystem::path& scratch() const { return scratch_; }
  void RemoveScratch(const std::string& job_id) const;

 private:
  std::filesystem::path scratch_;
  Database database_;
  Blobs blobs_;
  Caches caches_;
  AuditLog audit_;
};

}  // namespace tomoseg
