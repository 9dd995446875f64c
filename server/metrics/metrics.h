#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "server/access/denial.h"
#include "server/jobs/event.h"
#include "server/jobs/pacs_count.h"

namespace tomoseg {

/// What a lane holds at one moment.
struct LaneLoad {
  int64_t queued_jobs = 0;
  int64_t running_jobs = 0;
  int ready_workers = 0;
  double longest_wait_s = 0;
};

struct PacsLoad {
  int64_t arriving_series = 0;
  /// By destination.
  std::map<std::string, Backlog> backlogs;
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
  void Count(const Denial& denial);
  void Set(Lane lane, const LaneLoad& load);
  void Set(PacsLoad load);
  void SetFreeDisk(int64_t bytes);
  void SetHealth(bool reaches_database, bool is_ready);
  void SetOpenStreams(int streams);
  /// In seconds since 1970. The series exists only once this has been called.
  void SetCertificateExpiry(double time);

  /// In Prometheus's text format.
  std::string Text() const;

 private:
  struct Families;
  std::unique_ptr<Families> families_;
};

}  // namespace tomoseg
