#include "server/server.h"

#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/health_check_service_interface.h>
#include <grpcpp/server_builder.h>
#include <spdlog/spdlog.h>

#include <algorithm>

#include "base/error.h"
#include "base/server_folder.h"
#include "server/pacs/expiry.h"
#include "server/pacs/inbox.h"
#include "server/pacs/outbox.h"
#include "server/supervisor/machine.h"

namespace tomoseg {
namespace {

std::vector<int64_t> GpusToUse(const std::string& device) {
  if (device == "cpu") return {};
  std::vector<int64_t> gpus = FindGpus();
  if (device == "cuda" && gpus.empty()) throw Refusal("--device cuda: there is no usable GPU");
  return gpus;
}

std::optional<pacs::Launcher> PrepareGateway(const ServerOptions& options) {
  if (options.pacs.settings.peers.empty()) return std::nullopt;
  return pacs::Launcher(options.pacs,
                        {options.max_queue, options.max_file_bytes, options.min_free_bytes});
}

PacsRoutes RoutesOf(const pacs::Settings& settings) {
  PacsRoutes routes;
  for (const auto& [name, peer] : settings.peers) {
    if (peer.retrieval != pacs::Peer::Retrieval::kNone) routes[name] = peer.results_to;
  }
  return routes;
}

WorkerPlan PlanWorkers(const ServerOptions& options, const std::vector<int64_t>& gpus,
                       const std::optional<pacs::Launcher>& gateway) {
  // The rest is for the other processes, and on a GPU for CUDA's own needs.
  const auto usable = [](int64_t bytes) { return bytes / 100 * 85; };
  return {options.data_folder,
          options.file_workers,
          static_cast<int>(gpus.size()),
          {options.max_memory_bytes > 0 ? options.max_memory_bytes : usable(HostMemoryBytes()),
           gpus.empty() ? 0 : usable(std::ranges::min(gpus)), options.retention.max_cache_bytes},
          gateway ? std::optional(gateway->command()) : std::nullopt};
}

void Log(const Event& event) {
  using enum Event::Type;
  static const std::map<Event::Type, const char*> kNews = {
      {kCreated, "was accepted"}, {kRequeued, "is queued again"},
      {kSucceeded, "succeeded"},  {kRefused, "was refused"},
      {kFailed, "failed"},        {kCancelled, "was cancelled"}};
  if (const auto news = kNews.find(event.type); news != kNews.end()) {
    spdlog::info("job {} {}", event.job_id.data(), news->second);
  }
}

}  // namespace

Server::Server(const ServerOptions& options)
    : options_(options),
      gateway_(PrepareGateway(options)),
      disk_{options.data_folder, options.min_free_bytes},
      gpus_(GpusToUse(options.device)),
      store_(options.data_folder, Database::Durability::kSynced),
      metrics_(gpus_),
      jobs_(store_, {options.max_queue, !gpus_.empty(), RoutesOf(options.pacs.settings)}, Sink()),
      queue_(store_, {}, Sink()),
      blob_service_(store_, metrics_, disk_, options.max_file_bytes),
      job_service_(jobs_, changes_, blob_service_),
      supervisor_(queue_, PlanWorkers(options, gpus_, gateway_), Sink()) {
  if (options.cancel_unfinished) jobs_.CancelAll();
  queue_.Recover();
  if (!gateway_) queue_.FailWaiting(Lane::kPacs, "the server no longer has a peer to fetch from");
  if (!options.metrics.empty()) {
    int port = 0;
    std::tie(metrics_endpoint_, port) =
        metrics_.Expose(options.metrics, [this] { RefreshMetrics(); });
    spdlog::info("metrics on port {}", port);
  }
  Listen(options);
  supervisor_.Start();
}

Server::~Server() {
  changes_.Close();
  grpc_->Shutdown(std::chrono::system_clock::now() + std::chrono::seconds(1));
}

void Server::Listen(const ServerOptions& options) {
  grpc::EnableDefaultHealthCheckService(true);
  grpc::reflection::InitProtoReflectionServerBuilderPlugin();
  grpc::ServerBuilder builder;
  int port = 0;
  // A relative path, since a socket's may have only about 100 bytes.
  MakePrivateFolder(server_folder::kSocketFolder);
  const std::string socket = std::string("unix:") + server_folder::kSocket;
  builder.AddListeningPort(options.listen.empty() ? socket : options.listen,
                           grpc::InsecureServerCredentials(), &port);
  builder.RegisterService(&blob_service_).RegisterService(&job_service_);
  builder.SetMaxReceiveMessageSize((64 << 20) + (1 << 16));
  // A second server on the same port must fail, not take half the calls.
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
  // Pings find dead peers, whose uploads would stay locked; clients may ping too.
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, 20'000);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS, 5'000);
  grpc_ = builder.BuildAndStart();
  if (!grpc_) throw std::runtime_error("cannot listen on " + options.listen);
  grpc_->GetHealthCheckService()->SetServingStatus(false);

  const std::string address =
      options.listen.empty()
          ? "unix:" + (options.data_folder / server_folder::kSocket).string()
          : options.listen.substr(0, options.listen.rfind(':') + 1) + std::to_string(port);
  spdlog::info("listening on {} with {} GPUs", address, gpus_.size());
}

void Server::Sweep() {
  pacs::Expire(store_, jobs_, options_.pacs.settings);
  jobs_.Sweep(options_.retention);
}

void Server::RefreshMetrics() {
  for (const Lane lane : kLanes) {
    metrics_.Set(lane,
                 {queue_.Count(lane, v1::Job::STATE_QUEUED),
                  queue_.Count(lane, v1::Job::STATE_RUNNING), supervisor_.ReadyWorkers(lane)});
  }
  metrics_.SetFreeDisk(disk_.FreeBytes());
  const pacs::Settings& settings = options_.pacs.settings;
  PacsLoad load{pacs::Inbox(store_).CountChanged(),
                pacs::Outbox(store_, settings.first_retry_s).Backlogs()};
  for (const auto& [name, peer] : settings.peers) load.backlogs.try_emplace(peer.results_to);
  metrics_.Set(load);
}

EventSink Server::Sink() {
  return [this](const Event& event) { Dispatch(event); };
}

void Server::Dispatch(const Event& event) {
  using enum Event::Type;
  Log(event);
  metrics_.Record(event);
  if (event.type == kWorkerReady || event.type == kWorkerLost) {
    grpc_->GetHealthCheckService()->SetServingStatus(supervisor_.IsHealthy());
  } else if (event.type != kGpuMemory && event.type != kPacsCount) {
    changes_.Announce(event.job_id.data());
    if (event.type != kProgress && event.type != kStageStarted) supervisor_.Ring();
  }
}

}  // namespace tomoseg
