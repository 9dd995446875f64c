#include "server/store/database.h"

#include <chrono>
#include <utility>

#include "server/store/postgres.h"

namespace tomoseg {
namespace {

constexpr int kMaxConnections = 8;
constexpr std::chrono::milliseconds kPauseBetweenTries(250);

/// How long a call waits behind others of its process. Nothing limits SQLite's transactions.
std::chrono::seconds QueueingTime(bool is_shared) {
  return std::chrono::seconds(is_shared ? 10 : 60);
}

bool Writes(std::string_view sql) {
  return sql.starts_with("INSERT") || sql.starts_with("UPDATE") || sql.starts_with("DELETE");
}

/// Runs a function at the end of the scope.
template <typename Action>
struct Finally {
  Action action;
  ~Finally() { action(); }
};

}  // namespace

Database::Database(std::filesystem::path file, Durability durability, DatabaseOptions options)
    : file_(std::move(file)), durability_(durability), options_(std::move(options)) {}

std::vector<Row> Database::Query(const std::string& sql, std::initializer_list<Value> parameters) {
  if (!Writes(sql)) return QueryConcurrently(sql, parameters);
  std::vector<Row> rows;
  Transact([&] { rows = transaction_->Query(sql, parameters); });
  return rows;
}

std::vector<Row> Database::QueryConcurrently(const std::string& sql,
                                             std::initializer_list<Value> parameters) {
  std::vector<Row> rows;
  WithConnection([&](Connection& connection) { rows = connection.Query(sql, parameters); });
  return rows;
}

void Database::Execute(const std::string& sql) {
  WithConnection([&](Connection& connection) { connection.Execute(sql); });
}

void Database::Transact(const std::function<void()>& work) {
  IsInTransaction() ? work() : Persist([&] { TransactOnce(work); });
}

void Database::TransactOnce(const std::function<void()>& work) {
  std::unique_lock lock(writer_mutex_, std::chrono::system_clock::now() + QueueingTime(IsShared()));
  if (!lock) throw Unavailable("database: too many are waiting to write");
  after_commit_.clear();
  Lend([&](Connection& connection) {
    transaction_ = &connection;
    writer_ = std::this_thread::get_id();
    const Finally leave{[&] { writer_ = std::thread::id(); }};
    connection.Begin();
    work();
    connection.Query("COMMIT", {});
  });
  const auto actions = std::exchange(after_commit_, {});
  lock.unlock();
  for (const auto& action : actions) action();
}

void Database::WithConnection(const std::function<void(Connection&)>& use) {
  IsInTransaction() ? use(*transaction_) : Persist([&] { Lend(use); });
}

void Database::Persist(const std::function<void()>& attempt) const {
  for (;; std::this_thread::sleep_for(kPauseBetweenTries)) {
    try {
      return attempt();
    } catch (const Unavailable&) {
      if (!options_.waits) throw;
    }
  }
}

void Database::Lend(const std::function<void(Connection&)>& use) {
  std::unique_ptr<Connection> connection;
  {
    std::unique_lock lock(pool_mutex_);
    if (!returned_.wait_for(lock, QueueingTime(IsShared()),
                            [&] { return lent_ < kMaxConnections; })) {
      throw Unavailable("database: all connections are busy");
    }
    ++lent_;
    if (!idle_.empty()) {
      connection = std::move(idle_.back());
      idle_.pop_back();
    }
  }
  const Finally give_back{[&] {
    const std::scoped_lock lock(pool_mutex_);
    --lent_;
    if (connection) idle_.push_back(std::move(connection));
    returned_.notify_one();
  }};
  try {
    if (!connection || !connection->IsOpen()) {
      connection = IsShared() ? std::make_unique<Postgres>(options_.url)
                              : OpenSqlite(file_, durability_ == Durability::kSynced);
    }
    use(*connection);
  } catch (const Unavailable&) {
    connection.reset();
    throw;
  } catch (...) {
    try {
      if (connection) connection->Query("ROLLBACK", {});
    } catch (const std::exception&) {
      connection.reset();  // Which ends any transaction too.
    }
    throw;
  }
}

double Now() {
  return std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count();
}

}  // namespace tomoseg
