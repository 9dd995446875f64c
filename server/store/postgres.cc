#include "server/store/postgres.h"

#include <fmt/format.h>
#include <libpq-fe.h>
#include <poll.h>

#include <algorithm>
#include <array>
#include <charconv>

#include "base/error.h"

namespace tomoseg {
namespace {

using Result = std::unique_ptr<PGresult, void (*)(PGresult*)>;

constexpr std::chrono::seconds kStatementTime(10);
constexpr std::chrono::minutes kMigrationTime(10);

/// A process that stalls in a transaction loses it, since it holds up all other writers.
constexpr const char* kSessionSettings = R"sql(
  SET idle_in_transaction_session_timeout = '5s';
  SET lock_timeout = '9s';
  SET bytea_output = 'hex';
  SET extra_float_digits = 3;
  SET client_min_messages = 'error';
  SET jit = off;
  SELECT set_config('synchronous_commit', 'on', false)
    WHERE current_setting('synchronous_commit') = 'off')sql";

/// The numbers of PostgreSQL's built-in types.
constexpr Oid kUnknown = 0, kBool = 16, kBytea = 17, kInt8 = 20, kInt2 = 21, kInt4 = 23, kText = 25,
              kFloat8 = 701, kNumeric = 1700;

std::string Replaced(std::string text, std::string_view from, std::string_view to) {
  for (size_t at = 0; (at = text.find(from, at)) != std::string::npos; at += to.size()) {
    text.replace(at, from.size(), to);
  }
  return text;
}

// SQLite's text takes any bytes. So does this: the connection's encoding is Latin-1, in which only
// the zero byte is invalid, and that is escaped.
constexpr std::string_view kZero("\0", 1);
std::string Escaped(const std::string& text) {
  return Replaced(Replaced(text, "\1", "\1\3"), kZero, "\1\2");
}
std::string Unescaped(const std::string& text) {
  return Replaced(Replaced(text, "\1\2", kZero), "\1\3", "\1");
}

struct Encode {
  using Parameter = std::pair<Oid, std::string>;

  Parameter operator()(std::monostate /*null*/) const { return {kUnknown, {}}; }
  Parameter operator()(int64_t value) const { return {kInt8, std::to_string(value)}; }
  Parameter operator()(double value) const { return {kFloat8, fmt::to_string(value)}; }
  Parameter operator()(const std::string& text) const { return {kText, Escaped(text)}; }
  Parameter operator()(const Value::Bytes& value) const { return {kBytea, value.bytes}; }
};

template <typename Number>
Number Parse(std::string_view text) {
  Number number{};
  std::from_chars(text.begin(), text.end(), number);
  return number;
}

Value Decode(const PGresult* result, int row, int column) {
  if (PQgetisnull(result, row, column) != 0) return {};
  const char* text = PQgetvalue(result, row, column);
  switch (PQftype(result, column)) {
    case kBool:
      return *text == 't';
    case kInt2:
    case kInt4:
    case kInt8:
    case kNumeric:  // The sum of integers.
      return Parse<int64_t>(text);
    case kFloat8:
      return Parse<double>(text);
    case kBytea: {
      size_t size = 0;
      const std::unique_ptr<unsigned char, void (*)(void*)> bytes(
          PQunescapeBytea(reinterpret_cast<const unsigned char*>(text), &size), PQfreemem);
      return std::string(bytes.get(), bytes.get() + size);
    }
    default:
      return Unescaped(text);
  }
}

std::string FirstLine(const char* message) {
  const std::string text = std::string("database: ") + message;
  return text.substr(0, text.find('\n'));
}

void Check(const PGresult* result) {
  if (PQresultStatus(result) != PGRES_FATAL_ERROR) return;
  const char* state = PQresultErrorField(result, PG_DIAG_SQLSTATE);
  // The further lines may quote a row.
  const std::string message = FirstLine(PQresultErrorMessage(result));
  // A lost connection, a timeout, a standby, a deadlock, a full disk, a lock, a shutdown, bad I/O.
  constexpr std::array kPassing = {"08", "25P03", "25006", "40", "53", "55P03", "57", "58"};
  const auto matches = [&](const char* start) {
    return std::string_view(state).starts_with(start);
  };
  if (state == nullptr || std::ranges::any_of(kPassing, matches)) throw Unavailable(message);
  throw std::runtime_error(message);
}

}  // namespace

bool HoldsPassword(const std::string& url) {
  const std::unique_ptr<PQconninfoOption, void (*)(PQconninfoOption*)> options(
      PQconninfoParse(url.c_str(), nullptr), PQconninfoFree);
  bool is_sound = options != nullptr;
  bool holds_password = false;
  for (const auto* option = options.get(); is_sound && option->keyword != nullptr; ++option) {
    if (option->val == nullptr) continue;
    const std::string_view name = option->keyword;
    holds_password = holds_password || name.ends_with("password");
    // An unescaped @ or / puts the rest of a password here, from where errors would quote it.
    if (name == "host" || name == "dbname") {
      is_sound = std::string_view(option->val).find('@') == std::string_view::npos;
    }
  }
  if (!is_sound) {
    throw Refusal(
        "the database is named as postgresql://USER@HOST:PORT/NAME, with any special characters "
        "percent-encoded");
  }
  return holds_password;
}

Postgres::Postgres(const std::string& url) : connection_(nullptr, PQfinish) {
  // The URL overrides what comes before it.
  const std::array<const char*, 6> names = {"connect_timeout", "application_name",
                                            "target_session_attrs", "dbname", "client_encoding"};
  const std::array<const char*, 6> values = {"5", "tomoseg", "read-write", url.c_str(), "LATIN1"};
  connection_.reset(PQconnectdbParams(names.data(), values.data(), /*expand_dbname=*/1));
  if (PQstatus(connection_.get()) != CONNECTION_OK) ThrowLost();
  PQsetnonblocking(connection_.get(), 1);
  PQsetNoticeProcessor(connection_.get(), [](void* /*unused*/, const char* /*text*/) {}, nullptr);
  Finish(PQsendQuery(connection_.get(), kSessionSettings), kStatementTime);
}

std::vector<Row> Postgres::Query(const std::string& sql, std::span<const Value> parameters) {
  std::vector<Encode::Parameter> encoded;
  encoded.reserve(parameters.size());
  std::vector<Oid> types;
  std::vector<const char*> values;
  std::vector<int> sizes;
  std::vector<int> are_binary;
  for (const Value& parameter : parameters) {
    const auto& [type, data] = encoded.emplace_back(std::visit(Encode(), parameter.variant()));
    types.push_back(type);
    values.push_back(parameter.IsNull() ? nullptr : data.c_str());
    sizes.push_back(data.size());
    are_binary.push_back(type == kBytea ? 1 : 0);
  }
  const std::string statement =
      Replaced(Replaced(sql, "?", "$"), "clock()", "date_part('epoch', clock_timestamp())");
  return Finish(PQsendQueryParams(connection_.get(), statement.c_str(), types.size(), types.data(),
                                  values.data(), sizes.data(), are_binary.data(), 0),
                kStatementTime);
}

void Postgres::Execute(const std::string& sql) {
  std::string statements = sql;
  for (const auto& [from, to] : {
           std::pair(" INTEGER PRIMARY KEY AUTOINCREMENT",
                     " BIGINT PRIMARY KEY GENERATED BY DEFAULT AS IDENTITY"),
           std::pair(" INTEGER", " BIGINT"),
           std::pair(" REAL", " DOUBLE PRECISION"),
           std::pair(" BLOB", " BYTEA"),
           std::pair(" TEXT", R"( TEXT COLLATE "C")"),
       }) {
    statements = Replaced(statements, from, to);
  }
  Finish(PQsendQuery(connection_.get(), statements.c_str()), kMigrationTime);
}

void Postgres::Begin() {
  // Any number will do for the lock: this is "tomoseg" in ASCII.
  Finish(PQsendQuery(connection_.get(),
                     "BEGIN ISOLATION LEVEL READ COMMITTED; "
                     "SELECT pg_advisory_xact_lock(x'746f6d6f736567'::bigint)"),
         kStatementTime);
}

bool Postgres::IsOpen() {
  // A server that shuts down first says so, which takes a read of its own.
  for (pollfd wait{socket(), POLLIN}; poll(&wait, 1, 0) > 0;) {
    if (PQconsumeInput(connection_.get()) == 0) return false;
  }
  return PQstatus(connection_.get()) == CONNECTION_OK;
}

int Postgres::socket() const { return PQsocket(connection_.get()); }

std::vector<std::string> Postgres::TakeNotifications() {
  if (!IsOpen()) ThrowLost();
  std::vector<std::string> payloads;
  while (PGnotify* notification = PQnotifies(connection_.get())) {
    if (notification->be_pid != PQbackendPID(connection_.get())) {
      payloads.emplace_back(notification->extra);
    }
    PQfreemem(notification);
  }
  return payloads;
}

std::vector<Row> Postgres::Finish(int sent, Clock::duration patience) {
  if (sent == 0) ThrowLost();
  const Clock::time_point deadline = Clock::now() + patience;
  while (const int unsent = PQflush(connection_.get())) {
    if (unsent < 0) ThrowLost();
    Await(POLLIN | POLLOUT, deadline);
  }
  Result last(nullptr, PQclear);
  for (;;) {
    while (PQisBusy(connection_.get()) != 0) Await(POLLIN, deadline);
    PGresult* next = PQgetResult(connection_.get());
    if (next == nullptr) break;
    last.reset(next);
    if (PQstatus(connection_.get()) != CONNECTION_OK) ThrowLost();
  }
  Check(last.get());
  std::vector<Row> rows(PQntuples(last.get()), Row(PQnfields(last.get())));
  for (size_t row = 0; row < rows.size(); ++row) {
    for (int column = 0; Value& value : rows[row]) value = Decode(last.get(), row, column++);
  }
  return rows;
}

void Postgres::Await(int events, Clock::time_point deadline) {
  const int64_t left_ms = (deadline - Clock::now()) / std::chrono::milliseconds(1);
  pollfd wait{socket(), static_cast<int16_t>(events)};
  if (poll(&wait, 1, std::max<int64_t>(left_ms, 0)) == 0) {
    throw Unavailable("database: it does not answer");
  }
  if (PQconsumeInput(connection_.get()) == 0) ThrowLost();
}

void Postgres::ThrowLost() const {
  throw Unavailable(FirstLine(PQerrorMessage(connection_.get())));
}

}  // namespace tomoseg
