#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "server/jobs/event.h"

namespace tomoseg {

/// What a lane holds at one moment.
struct LaneLoad {
  int64_t queued_jobs = 0;
  int64_t running_jobs = 0;
  int ready_workers = 0;
};

/// The server's Prometheus metrics; docs/server.md lists them. Thread-safe.
class Metrics {
 public:
  /// `gpu_memory_bytes` is the size of each GPU.
  explicit Metrics(const std::vector<int64_t>& gpu_memory_bytes);
  ~Metrics();

  void Record(const Event& event);
  void CountUploaded(int64_t bytes);
  void CountDownloaded(int64_t bytes);

  /// Serves /metrics at `address` for as long as the result lives, which is returned with its port.
  /// `load` is asked at each scrape.
  std::pair<std::shared_ptr<void>, int> Expose(const std::string& address,
                                               std::function<LaneLoad(Lane)> load);

 private:
  struct Families;
  std::unique_ptr<Families> families_;
};

}  // namespace tomoseg
