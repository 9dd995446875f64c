#pragma once

#include <chrono>
#include <memory>
#include <string>
#include <vector>

#include "server/store/connection.h"

struct pg_conn;

namespace tomoseg {

/// Whether a URL or a string of libpq's settings holds a password. Throws a Refusal, which quotes
/// none of it, if it is malformed.
bool HoldsPassword(const std::string& url);

/// A connection that never waits long, even for a server that is paused.
class Postgres final : public Connection {
 public:
  explicit Postgres(const std::string& url);

  std::vector<Row> Query(const std::string& sql, std::span<const Value> parameters) override;
  void Execute(const std::string& sql) override;
  void Begin() override;
  bool IsOpen() override;

  /// Readable when a notification may have come.
  int socket() const;
  /// The payloads that other connections have sent since the last call.
  std::vector<std::string> TakeNotifications();

 private:
  using Clock = std::chrono::steady_clock;

  /// The rows of the last statement that was sent, if `sent` says that it was.
  std::vector<Row> Finish(int sent, Clock::duration patience);
  void Await(int events, Clock::time_point deadline);
  [[noreturn]] void ThrowLost() const;

  std::unique_ptr<pg_conn, void (*)(pg_conn*)> connection_;
};

}  // namespace tomoseg
