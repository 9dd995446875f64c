#pragma once

#include <cstdlib>
#include <string>

#include "base/sha256.h"
#include "server/store/database.h"

namespace tomoseg {

/// SQLite or, under with-postgres, an empty schema of PostgreSQL.
inline DatabaseOptions MakeTestDatabase() {
  const char* url = std::getenv("TOMOSEG_TEST_DATABASE");
  if (url == nullptr) return {};
  const std::string schema = "test_" + RandomId();
  Database({}, Database::Durability::kRelaxed, {url}).Execute("CREATE SCHEMA " + schema);
  return {std::string(url) + " options=-csearch_path=" + schema};
}

}  // namespace tomoseg
