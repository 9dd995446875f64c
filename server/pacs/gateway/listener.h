#pragma once

#include <memory>
#include <semaphore>
#include <vector>

#include "server/pacs/gateway/receiver.h"

namespace tomoseg::pacs {

/// Serves C-ECHO and C-STORE to the listed peers, each association on a thread of its own.
class Listener {
 public:
  Listener(File socket, const Settings& settings, Receiver& receiver, EventSink sink);
  ~Listener();

  /// Waits for a caller, and starts its thread.
  void AcceptOne();

 private:
  /// Further callers wait in the socket's queue.
  static constexpr int kMaxAssociations = 64;

  void Serve(File socket, Ipv4 address);
  std::vector<const Peer*> PeersAt(Ipv4 address) const;
  /// Rejects the association and throws, unless it is from one of `peers` and for us.
  const Peer& Identify(Association& association, const std::vector<const Peer*>& peers) const;

  File socket_;
  const Settings& settings_;
  Receiver& receiver_;
  EventSink sink_;
  std::unique_ptr<DcmTransportLayer> tls_;
  std::counting_semaphore<kMaxAssociations> vacancies_{kMaxAssociations};
};

}  // namespace tomoseg::pacs
