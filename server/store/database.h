#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <initializer_list>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <type_traits>
#include <variant>
#include <vector>

struct sqlite3;
struct sqlite3_stmt;

namespace tomoseg {

/// A parameter or a column of a statement.
class Value {
 public:
  struct Bytes {
    std::string bytes;
  };

  Value() = default;
  template <typename T>
    requires std::is_integral_v<T> || std::is_enum_v<T>
  Value(T value) : value_(static_cast<int64_t>(value)) {}
  Value(double value) : value_(value) {}
  Value(std::string text) : value_(std::move(text)) {}
  Value(Bytes bytes) : value_(std::move(bytes)) {}

  bool IsNull() const { return value_.index() == 0; }
  /// An integer, or an enumerator that was stored as one.
  template <typename T = int64_t>
  T Int() const {
    return static_cast<T>(std::get<int64_t>(value_));
  }
  double Real() const { return std::get<double>(value_); }
  /// Text or bytes.
  const std::string& Text() const { return std::get<std::string>(value_); }

 private:
  friend class Database;
  std::variant<std::monostate, int64_t, double, std::string, Bytes> value_;
};

using Row = std::vector<Value>;

/// A connection to an SQLite file that several processes use. Threads may share it.
class Database {
 public:
  enum class Durability {
    /// A commit is on disk when it returns.
    kSynced,
    /// A power cut may undo the last commits. For work that is simply done again.
    kRelaxed,
  };

  Database(const std::filesystem::path& path, Durability durability);

  /// Runs one statement, whose parameters are ?1, ?2 and so on.
  std::vector<Row> Query(const std::string& sql, std::initializer_list<Value> parameters = {});
  /// Runs several statements that have no parameters.
  void Execute(const std::string& sql);
  /// Runs `work` as the only writer, and undoes it if it throws. Transactions do not nest.
  void Transact(const std::function<void()>& work);

 private:
  using Statement = std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)>;

  void Check(int status) const;
  sqlite3_stmt* Prepared(const std::string& sql);

  std::recursive_mutex mutex_;
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> connection_;
  std::map<std::string, Statement> statements_;
};

/// Seconds since 1970, as times are stored.
double Now();

}  // namespace tomoseg
