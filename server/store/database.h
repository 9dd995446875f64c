#pragma once

#include <atomic>
#include <condition_variable>
#include <filesystem>
#include <functional>
#include <initializer_list>
#include <memory>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "server/store/connection.h"

namespace tomoseg {

/// It names the PostgreSQL database, also to the processes that a server starts.
inline constexpr const char* kDatabaseVariable = "TOMOSEG_DATABASE";

struct DatabaseOptions {
  /// Of PostgreSQL. Empty for SQLite.
  std::string url;
  /// Whether calls wait until the database is back, and never throw Unavailable. A transaction then
  /// runs again, even if its commit went through unacknowledged, and so must be repeatable.
  bool waits = false;
};

/// SQLite or PostgreSQL, with one writer at a time across all processes. Thread-safe.
///
/// Statements are written in what both understand. Their parameters are ?1, ?2 and so on, and
/// `clock()` is the database's own time, in seconds since 1970.
class Database {
 public:
  /// Of SQLite. PostgreSQL always syncs, since it can crash while the workers go on.
  enum class Durability {
    /// A commit is on disk when it returns.
    kSynced,
    /// A power cut may undo the last commits. For work that is simply done again.
    kRelaxed,
  };

  /// `file` is SQLite's. Connections are made when they are needed, and again when they are lost.
  Database(std::filesystem::path file, Durability durability, DatabaseOptions options = {});

  /// Whether it is PostgreSQL, which other nodes may use too.
  bool IsShared() const { return !options_.url.empty(); }

  /// Runs one statement. An INSERT, UPDATE or DELETE outside a transaction is one by itself.
  std::vector<Row> Query(const std::string& sql, std::initializer_list<Value> parameters = {});
  /// Runs one statement without waiting to be the only writer, for a change that no transaction
  /// depends on having read.
  std::vector<Row> QueryConcurrently(const std::string& sql,
                                     std::initializer_list<Value> parameters);
  /// Runs several statements that have no parameters. Their types are INTEGER, REAL, TEXT and BLOB.
  void Execute(const std::string& sql);

  /// Runs `work` as the only writer, and undoes it if it throws. Within another transaction it is
  /// part of that. PostgreSQL ends one that runs no statement for five seconds.
  void Transact(const std::function<void()>& work);
  /// Within a transaction: `action` runs once that is known to be committed, or else never.
  void AfterCommit(std::function<void()> action) { after_commit_.push_back(std::move(action)); }

 private:
  bool IsInTransaction() const { return writer_ == std::this_thread::get_id(); }
  /// Lends `use` the connection of this thread's transaction, or else an idle one.
  void WithConnection(const std::function<void(Connection&)>& use);
  void Persist(const std::function<void()>& attempt) const;
  void Lend(const std::function<void(Connection&)>& use);
  void TransactOnce(const std::function<void()>& work);

  const std::filesystem::path file_;
  const Durability durability_;
  const DatabaseOptions options_;

  std::mutex pool_mutex_;
  std::condition_variable returned_;
  std::vector<std::unique_ptr<Connection>> idle_;
  int lent_ = 0;

  /// This process's writers queue here, and so take up one connection between them.
  std::timed_mutex writer_mutex_;
  std::atomic<std::thread::id> writer_;
  Connection* transaction_ = nullptr;
  std::vector<std::function<void()>> after_commit_;
};

}  // namespace tomoseg
