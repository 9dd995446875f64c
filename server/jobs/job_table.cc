#include "server/jobs/job_table.h"

#include <google/protobuf/util/time_util.h>

#include <cmath>

#include "server/jobs/errors.h"

namespace tomoseg {

google::protobuf::Timestamp ToTimestamp(double time) {
  return google::protobuf::util::TimeUtil::MicrosecondsToTimestamp(std::llround(time * 1e6));
}

void EndJob(Store& store, const EventSink& sink, const std::string& id, const v1::Error* error,
            Value fence) {
  const auto ended = store.database().Query(
      "UPDATE jobs SET state = ?2, error = ?3, changed_at = ?4 WHERE id = ?1 AND state <= 2 "
      "AND (?5 IS NULL OR (fence = ?5 AND state = 2)) RETURNING stage",
      {id, error != nullptr ? v1::Job::STATE_FAILED : v1::Job::STATE_CANCELLED,
       error != nullptr ? Serialized(*error) : Value(), Now(), std::move(fence)});
  if (ended.empty()) return;
  using enum Event::Type;
  const Event::Type type = error == nullptr ? kCancelled : IsRefusal(*error) ? kRefused : kFailed;
  sink(Event::About(id, type, ended[0][0].Int<v1::Job::Stage>()));
  store.RemoveScratch(id);
}

}  // namespace tomoseg
