#pragma once

// What Jobs and Queue share about the table of jobs.

#include <string>

#include "server/jobs/event.h"
#include "server/store/store.h"

namespace tomoseg {

// Statements spell these states as numbers, since only then do the partial indexes apply.
// SQLite also needs an index's own condition word for word, hence `state <= 2 AND state = 1`.
static_assert(v1::Job::STATE_QUEUED == 1 && v1::Job::STATE_RUNNING == 2);

inline Value Serialized(const google::protobuf::MessageLite& message) {
  return Value::Bytes{message.SerializeAsString()};
}

template <typename Message>
Message Parsed(const Value& value) {
  Message message;
  if (!message.ParseFromString(value.Text())) throw std::runtime_error("a stored job is damaged");
  return message;
}

/// From seconds since 1970.
google::protobuf::Timestamp ToTimestamp(double time);

/// Within a transaction: sends the event once that is committed.
inline void Announce(Database& database, const EventSink& sink, const Event& event) {
  database.AfterCommit([sink, event] { sink(event); });
}

/// Cancels a job, or fails it if there is an `error`, unless it has ended.
void EndJob(Store& store, const EventSink& sink, const std::string& id,
            const v1::Error* error = nullptr);

}  // namespace tomoseg
