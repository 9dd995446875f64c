#pragma once

#include <grpcpp/server.h>

#include <memory>
#include <optional>
#include <vector>

#include "server/jobs/changes.h"
#include "server/jobs/jobs.h"
#include "server/jobs/queue.h"
#include "server/metrics/metrics.h"
#include "server/options.h"
#include "server/rpc/blob_service.h"
#include "server/rpc/job_service.h"
#include "server/supervisor/supervisor.h"

namespace tomoseg {

/// The parts of a running server, wired together. The data folder must be locked, and be the
/// current directory.
class Server {
 public:
  /// Returns once it listens.
  explicit Server(const ServerOptions& options);
  ~Server();

  Jobs& jobs() { return jobs_; }
  /// Removes what has expired.
  void Sweep();

 private:
  EventSink Sink();
  void Dispatch(const Event& event);
  void Listen(const ServerOptions& options);
  void RefreshMetrics();

  const ServerOptions options_;
  std::optional<pacs::Launcher> gateway_;
  Disk disk_;
  std::vector<int64_t> gpus_;
  Store store_;
  Metrics metrics_;
  Changes changes_;
  Jobs jobs_;
  Queue queue_;
  BlobService blob_service_;
  JobService job_service_;
  std::unique_ptr<grpc::Server> grpc_;
  Supervisor supervisor_;
  std::shared_ptr<void> metrics_endpoint_;
};

}  // namespace tomoseg
