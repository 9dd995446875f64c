#pragma once

#include <atomic>
#include <stop_token>
#include <string>

#include "server/jobs/queue.h"
#include "server/pacs/gateway/receiver.h"
#include "server/pacs/inbox.h"
#include "server/store/disk.h"

namespace tomoseg::pacs {

/// Runs the fetch stage of jobs, as a worker of Lane::kPacs. Several threads may run it.
class Fetcher {
 public:
  Fetcher(Store& store, const Settings& settings, Receiver& receiver, Disk disk, std::string worker,
          double lease_s, const EventSink& sink);

  /// Fetches for each job that waits.
  void Run();

 private:
  void Work(const Lease& lease);
  /// Tries a few times, and returns a whole series or throws.
  Contents Fetch(const Lease& lease, const std::stop_token& stop, std::atomic<double>& progress);
  Contents FetchOnce(const Lease& lease, const Peer& peer, const std::stop_token& stop,
                     std::atomic<double>& progress);

  const Settings& settings_;
  Receiver& receiver_;
  Disk disk_;
  std::string worker_;
  Queue queue_;
  Inbox inbox_;
};

}  // namespace tomoseg::pacs
