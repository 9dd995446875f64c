#include <sqlite3.h>

#include <chrono>
#include <map>
#include <thread>

#include "server/store/connection.h"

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

/// Waits about a minute in all. SQLite's own pauses soon grow longer than a whole small job.
int WaitForWriter(void* /*unused*/, int tries) {
  std::this_thread::sleep_for(std::chrono::microseconds(tries < 200 ? 200 : 5000));
  return tries < 12'000 ? 1 : 0;
}

void Clock(sqlite3_context* context, int /*count*/, sqlite3_value** /*arguments*/) {
  sqlite3_result_double(context, Now());
}

class Sqlite final : public Connection {
 public:
  Sqlite(const std::filesystem::path& file, bool syncs_commits) {
    sqlite3* connection = nullptr;
    const int status = sqlite3_open(file.c_str(), &connection);
    connection_.reset(connection);
    Check(status);
    sqlite3_busy_handler(connection, WaitForWriter, nullptr);
    Check(sqlite3_create_function(connection, "clock", 0, SQLITE_UTF8, nullptr, Clock, nullptr,
                                  nullptr));
    Execute("PRAGMA journal_mode = WAL");
    Execute(syncs_commits ? "PRAGMA synchronous = FULL" : "PRAGMA synchronous = NORMAL");
  }

  std::vector<Row> Query(const std::string& sql, std::span<const Value> parameters) override {
    const Statement statement(Prepared(sql), sqlite3_reset);
    for (int index = 0; const Value& parameter : parameters) {
      Check(std::visit(Bind{statement.get(), ++index}, parameter.variant()));
    }
    std::vector<Row> rows;
    int status = 0;
    while ((status = sqlite3_step(statement.get())) == SQLITE_ROW) {
      Row& row = rows.emplace_back(sqlite3_column_count(statement.get()));
      for (int column = 0; Value& value : row) value = Column(statement.get(), column++);
    }
    Check(status);
    return rows;
  }

  void Execute(const std::string& sql) override {
    Check(sqlite3_exec(connection_.get(), sql.c_str(), nullptr, nullptr, nullptr));
  }

  void Begin() override { Query("BEGIN IMMEDIATE", {}); }
  bool IsOpen() override { return true; }

 private:
  using Statement = std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)>;

  void Check(int status) const {
    if (status == SQLITE_OK || status == SQLITE_DONE) return;
    const std::string message = std::string("database: ") + sqlite3_errmsg(connection_.get());
    if (status == SQLITE_FULL || status == SQLITE_BUSY) throw Unavailable(message);
    throw std::runtime_error(message);
  }

  sqlite3_stmt* Prepared(const std::string& sql) {
    if (const auto found = statements_.find(sql); found != statements_.end()) {
      return found->second.get();
    }
    sqlite3_stmt* statement = nullptr;
    Check(sqlite3_prepare_v2(connection_.get(), sql.c_str(), -1, &statement, nullptr));
    statements_.emplace(sql, Statement(statement, sqlite3_finalize));
    return statement;
  }

  std::unique_ptr<sqlite3, int (*)(sqlite3*)> connection_{nullptr, sqlite3_close};
  std::map<std::string, Statement> statements_;
};

}  // namespace

std::unique_ptr<Connection> OpenSqlite(const std::filesystem::path& file, bool syncs_commits) {
  return std::make_unique<Sqlite>(file, syncs_commits);
}

}  // namespace tomoseg
