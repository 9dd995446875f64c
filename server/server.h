#pragma once

#include <grpcpp/server.h>

#include <atomic>
#include <memory>
#include <optional>
#include <vector>

#include "server/jobs/changes.h"
#include "server/jobs/jobs.h"
#include "server/jobs/queue.h"
#include "server/metrics/http_server.h"
#include "server/metrics/metrics.h"
#include "server/options.h"
#include "server/rpc/blob_service.h"
#include "server/rpc/job_service.h"
#include "server/store/notifier.h"
#include "server/supervisor/keeper.h"
#include "server/supervisor/supervisor.h"

namespace tomoseg {

/// The parts of a running node, wired together. The data folder must be the current directory, and
/// be locked unless it is shared.
class Server {
 public:
  /// Returns once it listens.
  explicit Server(const ServerOptions& options);
  /// Drains the workers first.
  ~Server();

  Jobs& jobs() { return jobs_; }
  /// Removes what has expired.
  void Sweep();

 private:
  EventSink Sink();
  void Dispatch(const Event& event);
  /// Acts on a message that Dispatch has sent, on this node or another.
  void Wake(const std::string& message);
  void Listen(const ServerOptions& options);
  void ServeHttp();
  bool IsReady();
  void UpdateHealth();
  void RefreshMetrics();

  const ServerOptions options_;
  const std::string node_ = RandomId();
  std::atomic<bool> is_draining_ = false;
  int64_t sweeps_ = 0;
  std::optional<pacs::Launcher> gateway_;
  Disk disk_;
  std::vector<int64_t> gpus_;
  Store store_;
  Metrics metrics_;
  Changes changes_;
  Jobs jobs_;
  Queue queue_;
  Quotas quotas_;
  Gate gate_;
  BlobService blob_service_;
  JobService job_service_;
  std::unique_ptr<grpc::Server> grpc_;
  Supervisor supervisor_;
  std::optional<Notifier> notifier_;
  Keeper keeper_;
  std::optional<HttpServer> http_;
};

}  // namespace tomoseg
