#pragma once

#include <filesystem>
#include <string>

#include "server/store/blobs.h"
#include "server/store/caches.h"
#include "server/store/database.h"

namespace tomoseg {

/// All that a server keeps, in its data folder.
class Store {
 public:
  /// Creates the store, or brings one of an earlier version up to date. Throws a Refusal for one
  /// of a later version.
  Store(const std::filesystem::path& folder, Database::Durability durability);

  Database& database() { return database_; }
  Blobs& blobs() { return blobs_; }
  const Caches& caches() const { return caches_; }

  /// What passes between the stages of unfinished jobs, in a folder for each. It can all be made
  /// again from the blobs, so it is neither synced nor versioned.
  const std::filesystem::path& scratch() const { return scratch_; }
  void RemoveScratch(const std::string& job_id) const;

 private:
  std::filesystem::path scratch_;
  Database database_;
  Blobs blobs_;
  Caches caches_;
};

}  // namespace tomoseg
