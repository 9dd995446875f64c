#include "server/server.h"

#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/health_check_service_interface.h>
#include <grpcpp/server_builder.h>
#include <spdlog/spdlog.h>

#include "base/error.h"
#include "base/server_folder.h"
#include "server/pacs/expiry.h"
#include "server/pacs/inbox.h"
#include "server/pacs/outbox.h"
#include "server/rpc/transport.h"
#include "server/supervisor/machine.h"
#include "server/worker_plan.h"

namespace tomoseg {
namespace {

/// The message between nodes that there may be work. Any other is the id of a job that has changed.
constexpr const char* kRing = "ring";

std::vector<int64_t> GpusToUse(const ServerOptions& options) {
  const std::string& device = options.device;
  if (device == "cpu" || !options.node.Has(Role::kWorker)) return {};
  std::vector<int64_t> gpus = FindGpus();
  if (device == "cuda" && gpus.empty()) throw Refusal("--device cuda: there is no usable GPU");
  return gpus;
}

std::optional<pacs::Launcher> PrepareGateway(const ServerOptions& options) {
  if (options.pacs.settings.peers.empty() || !options.node.Has(Role::kGateway)) return std::nullopt;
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

std::string PoolOf(const NodeOptions& node, bool has_gpus) {
  if (!node.pool.empty()) return node.pool;
  return !node.Has(Role::kWorker) ? "gateway" : has_gpus ? "gpu" : "cpu";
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
      gpus_(GpusToUse(options)),
      store_(options.data_folder, Database::Durability::kSynced, {options.node.database_url}),
      metrics_(gpus_),
      jobs_(store_, {options.max_queue, RoutesOf(options.pacs.settings)}, Sink()),
      queue_(store_, {.max_lost_workers = options.node.max_lost_workers}, Sink()),
      quotas_(store_, options.data_folder, options.access.quotas),
      gate_(options.access, quotas_, store_.audit(), metrics_),
      blob_service_(gate_, quotas_, store_, metrics_, disk_, options.max_file_bytes),
      job_service_(gate_, quotas_, jobs_, changes_, blob_service_),
      supervisor_(queue_, PlanWorkers(options, node_, gpus_, gateway_), Sink()),
      keeper_(store_.database(), queue_, supervisor_,
              {node_, PoolOf(options.node, !gpus_.empty()), options.node.lease_s},
              [this] { UpdateHealth(); }) {
  if (store_.database().IsShared()) {
    notifier_.emplace(options.node.database_url, [this](const auto& message) { Wake(message); });
  } else {
    if (options.cancel_unfinished) jobs_.CancelAll();
    queue_.Recover();
    if (!gateway_) queue_.FailWaiting(Lane::kPacs, "the server no longer has a peer to fetch from");
  }
  keeper_.Register();
  if (!options.metrics.empty()) ServeHttp();
  if (options.node.Has(Role::kApi)) Listen(options);
  UpdateHealth();
  supervisor_.Start();
  keeper_.Start();
}

Server::~Server() {
  is_draining_ = true;
  UpdateHealth();
  keeper_.Retire();
  supervisor_.Stop();
  changes_.Close();
  if (grpc_) grpc_->Shutdown(std::chrono::system_clock::now() + std::chrono::seconds(1));
}

void Server::ServeHttp() {
  const auto verdict = [](bool is_well) {
    return is_well ? std::optional<std::string>("ok\n") : std::nullopt;
  };
  http_.emplace(
      options_.metrics,
      HttpServer::Pages{{"/livez", [=, this] { return verdict(!supervisor_.IsBroken()); }},
                        {"/readyz", [=, this] { return verdict(IsReady()); }},
                        {"/metrics", [this] {
                           RefreshMetrics();
                           return metrics_.Text();
                         }}});
  spdlog::info("metrics on port {}", http_->port());
}

bool Server::IsReady() {
  return !is_draining_ && keeper_.ReachesDatabase() && supervisor_.IsHealthy();
}

void Server::UpdateHealth() {
  if (grpc_) grpc_->GetHealthCheckService()->SetServingStatus(IsReady());
}

void Server::Listen(const ServerOptions& options) {
  grpc::EnableDefaultHealthCheckService(true);
  grpc::reflection::InitProtoReflectionServerBuilderPlugin();
  grpc::ServerBuilder builder;
  int port = 0;
  // A relative path, since a socket's may have only about 100 bytes.
  MakePrivateFolder(server_folder::kSocketFolder);
  const std::string socket = std::string("unix:") + server_folder::kSocket;
  builder.AddListeningPort(options.listen.empty() ? socket : options.listen, gate_.credentials(),
                           &port);
  builder.RegisterService(&blob_service_).RegisterService(&job_service_);
  ConfigureTransport(builder, options.access);
  grpc_ = builder.BuildAndStart();
  if (!grpc_) throw std::runtime_error("cannot listen on " + options.listen);

  const std::string address =
      options.listen.empty()
          ? "unix:" + (options.data_folder / server_folder::kSocket).string()
          : options.listen.substr(0, options.listen.rfind(':') + 1) + std::to_string(port);
  spdlog::info("listening on {} with {} GPUs", address, gpus_.size());
}

void Server::Sweep() {
  // A node that has not been given the peers does not know how long their data is to be kept.
  const bool knows_peers = gateway_ || !store_.database().IsShared();
  if (knows_peers) pacs::Expire(store_, jobs_, options_.pacs.settings);
  if (!options_.node.Has(Role::kApi)) return;
  jobs_.Sweep(options_.retention);
  constexpr int kSweepsAnHour = 60;
  if (sweeps_++ % kSweepsAnHour == 0) store_.blobs().RemoveOrphans();
}

void Server::RefreshMetrics() {
  metrics_.SetHealth(keeper_.ReachesDatabase(), IsReady());
  gate_.RefreshMetrics();
  metrics_.SetFreeDisk(disk_.FreeBytes());
  if (!keeper_.ReachesDatabase()) return;
  for (const Lane lane : kLanes) {
    metrics_.Set(lane, {queue_.Count(lane, v1::Job::STATE_QUEUED),
                        queue_.Count(lane, v1::Job::STATE_RUNNING), supervisor_.ReadyWorkers(lane),
                        queue_.LongestWaitS(lane)});
  }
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
  if (event.type == kWorkerReady || event.type == kWorkerLost) return UpdateHealth();
  const auto spread = [&](const std::string& message) {
    Wake(message);
    if (notifier_) notifier_->Send(message);
  };
  if (event.job_id[0] != '\0' && event.type != kCreated) spread(event.job_id.data());
  // A job that begins to be segmented makes room for a parked one.
  const bool may_free_work =
      event.type == kStageStarted
          ? event.stage == v1::Job::STAGE_SEGMENT
          : event.type != kProgress && event.type != kGpuMemory && event.type != kPacsCount;
  if (may_free_work) spread(kRing);
}

void Server::Wake(const std::string& message) {
  message == kRing ? supervisor_.Ring() : changes_.Announce(message);
}

}  // namespace tomoseg
