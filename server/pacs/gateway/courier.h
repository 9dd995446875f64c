#pragma once

#include <string>

#include "server/jobs/event.h"
#include "server/pacs/gateway/association.h"
#include "server/pacs/outbox.h"

namespace tomoseg::pacs {

/// Delivers results and notices to one peer by C-STORE, one job after another.
class Courier {
 public:
  Courier(Store& store, const Settings& settings, const Peer& peer, EventSink sink);

  /// Tries each delivery that is due.
  void Run();

 private:
  void Deliver(Parcel& parcel);
  /// For a job without results. False if the peer has nothing to be told.
  bool AddNotice(Parcel& parcel);
  /// False if the delivery was withdrawn first.
  bool Send(const Parcel& parcel, const std::vector<OutgoingFile>& files);

  Store& store_;
  const Settings& settings_;
  const Peer& peer_;
  EventSink sink_;
  Outbox outbox_;
};

}  // namespace tomoseg::pacs
