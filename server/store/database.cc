#include "server/store/database.h"

#include <sqlite3.h>

#include <chrono>
#include <stdexcept>
#include <system_error>

namespace tomoseg {
namespace {

Value Column(sqlite3_stmt* statement, int column) {
  switch (sqlite3_column_type(statement, column)) {
    case SQLITE_NULL:
      return {};
    case SQLITE_INTEGER:
      return sqlite3_column_int64(statement, column);
    case SQLITE_FLOAT:
      return sqlite3_column_double(statement, column);
    default:
      const auto* bytes = static_cast<const char*>(sqlite3_column_blob(statement, column));
      return std::string(bytes, bytes + sqlite3_column_bytes(statement, column));
  }
}

struct Bind {
  sqlite3_stmt* statement;
  int index;

  int operator()(std::monostate /*null*/) const { return sqlite3_bind_null(statement, index); }
  int operator()(int64_t value) const { return sqlite3_bind_int64(statement, index, value); }
  int operator()(double value) const { return sqlite3_bind_double(statement, index, value); }
  int operator()(const std::string& text) const {
    return sqlite3_bind_text(statement, index, text.data(), text.size(), nullptr);
  }
  int operator()(const Value::Bytes& value) const {
    return sqlite3_bind_blob(statement, index, value.bytes.data(), value.bytes.size(), nullptr);
  }
};

}  // namespace

Database::Database(const std::filesystem::path& path, Durability durability)
    : connection_(nullptr, sqlite3_close) {
  sqlite3* connection = nullptr;
  const int status = sqlite3_open(path.c_str(), &connection);
  connection_.reset(connection);
  Check(status);
  sqlite3_busy_timeout(connection, 60'000);
  Execute("PRAGMA journal_mode = WAL");
  Execute(durability == Durability::kSynced ? "PRAGMA synchronous = FULL"
                                            : "PRAGMA synchronous = NORMAL");
}

void Database::Check(int status) const {
  if (status == SQLITE_OK || status == SQLITE_DONE) return;
  if (status == SQLITE_FULL) throw std::system_error(ENOSPC, std::generic_category(), "database");
  throw std::runtime_error(std::string("database: ") + sqlite3_errmsg(connection_.get()));
}

sqlite3_stmt* Database::Prepared(const std::string& sql) {
  if (const auto found = statements_.find(sql); found != statements_.end()) {
    return found->second.get();
  }
  sqlite3_stmt* statement = nullptr;
  Check(sqlite3_prepare_v2(connection_.get(), sql.c_str(), -1, &statement, nullptr));
  statements_.emplace(sql, Statement(statement, sqlite3_finalize));
  return statement;
}

std::vector<Row> Database::Query(const std::string& sql, std::initializer_list<Value> parameters) {
  const std::scoped_lock lock(mutex_);
  const Statement statement(Prepared(sql), sqlite3_reset);
  for (int index = 0; const Value& parameter : parameters) {
    Check(std::visit(Bind{statement.get(), ++index}, parameter.value_));
  }
  std::vector<Row> rows;
  int status = 0;
  while ((status = sqlite3_step(statement.get())) == SQLITE_ROW) {
    Row& row = rows.emplace_back();
    for (int column = 0; column < sqlite3_column_count(statement.get()); ++column) {
      row.push_back(Column(statement.get(), column));
    }
  }
  Check(status);
  return rows;
}

void Database::Execute(const std::string& sql) {
  const std::scoped_lock lock(mutex_);
  Check(sqlite3_exec(connection_.get(), sql.c_str(), nullptr, nullptr, nullptr));
}

void Database::Transact(const std::function<void()>& work) {
  const std::scoped_lock lock(mutex_);
  Execute("BEGIN IMMEDIATE");
  try {
    work();
    Execute("COMMIT");
  } catch (...) {
    // It fails, harmlessly, if SQLite has rolled back by itself.
    sqlite3_exec(connection_.get(), "ROLLBACK", nullptr, nullptr, nullptr);
    throw;
  }
}

double Now() {
  return std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count();
}

}  // namespace tomoseg
