#pragma once

// What SQLite and PostgreSQL each supply to Database.

#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <variant>
#include <vector>

namespace tomoseg {

/// A parameter or a column of a statement.
class Value {
 public:
  struct Bytes {
    std::string bytes;
  };
  using Variant = std::variant<std::monostate, int64_t, double, std::string, Bytes>;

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
  const Variant& variant() const { return value_; }

 private:
  Variant value_;
};

using Row = std::vector<Value>;

/// The database cannot be used just now. If this interrupts a commit, that may have happened.
class Unavailable : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// For one thread at a time. After it has thrown Unavailable, it is of no more use.
class Connection {
 public:
  virtual ~Connection() = default;

  virtual std::vector<Row> Query(const std::string& sql, std::span<const Value> parameters) = 0;
  /// Runs several statements, whose types are SQLite's.
  virtual void Execute(const std::string& sql) = 0;
  /// Begins a transaction once no other is open, in any process.
  virtual void Begin() = 0;
  /// False if the other end has hung up since the last statement.
  virtual bool IsOpen() = 0;
};

std::unique_ptr<Connection> OpenSqlite(const std::filesystem::path& file, bool syncs_commits);

/// Seconds since 1970, as times are stored, on this machine's clock.
double Now();

}  // namespace tomoseg
