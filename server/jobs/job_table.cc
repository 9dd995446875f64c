#include "server/jobs/job_table.h"

#include <google/protobuf/util/time_util.h>

#include <cmath>

#include "server/jobs/errors.h"

namespace tomoseg {

google::protobuf::Timestamp ToTimestamp(double time) {
  return google::protobuf::util::TimeUtil::MicrosecondsToTimestamp(std::llround(time * 1e6));
}

void EndJob(Store& store, const EventSink& sink, const std::string& id, const v1::Error* error) {
  Database& database = store.database();
  database.Transact([&] {
    for (const Row& row : database.Query(
             "UPDATE jobs SET state = ?2, error = ?3, changed_at = ?4 WHERE id = ?1 AND state <= 2 "
             "RETURNING stage",
             {id, error != nullptr ? v1::Job::STATE_FAILED : v1::Job::STATE_CANCELLED,
              error != nullptr ? Serialized(*error) : Value(), Now()})) {
      using enum Event::Type;
      const auto type = error == nullptr ? kCancelled : IsRefusal(*error) ? kRefused : kFailed;
      Announce(database, sink, Event::About(id, type, row[0].Int<v1::Job::Stage>()));
      database.AfterCommit([&store, id] { store.RemoveScratch(id); });
    }
  });
}

}  // namespace tomoseg
