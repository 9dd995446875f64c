#pragma once

#include "server/jobs/jobs.h"
#include "server/pacs/inbox.h"
#include "server/pacs/outbox.h"

namespace tomoseg::pacs {

/// Makes jobs of the pushed series that have gone quiet.
class Dispatcher {
 public:
  Dispatcher(Store& store, Jobs& jobs, const Settings& settings, EventSink sink,
             double now = Now());

  /// A series that cannot have its job now, as when the queue is full, has it at a later call.
  void Run(double now = Now());

 private:
  void Dispatch(const ChangedSeries& series);
  /// Makes way for a new result.
  void Withdraw(const ChangedSeries& series);
  v1::JobSpec SpecOf(const ChangedSeries& series, const Contents& contents);

  Store& store_;
  Jobs& jobs_;
  const Settings& settings_;
  EventSink sink_;
  Inbox inbox_;
  Outbox outbox_;
  double resume_at_;
};

}  // namespace tomoseg::pacs
