#include <grpc/grpc.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>
#include <sys/stat.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <thread>

#include "base/error.h"
#include "base/process.h"
#include "base/server_folder.h"
#include "base/sleep.h"
#include "server/server.h"
#include "server/store/migrations.h"

namespace tomoseg {
namespace {

/// Returns when no client is left. The lock is then held until the process ends, so a client that
/// comes later waits for that and starts a server of its own.
void AwaitLastClient() {
  static const File* const kClients = new File(server_folder::kClientsLock, O_RDWR | O_CREAT);
  kClients->Acquire(File::Lock::kExclusive);
}

/// Runs `work` as soon as PostgreSQL can be reached, unless a stop comes first.
void AwaitDatabase(const NodeOptions& node, const std::stop_token& stop,
                   const std::function<void(Database&)>& work) {
  Database database({}, Database::Durability::kSynced, {node.database_url});
  do {
    try {
      if (database.IsShared()) Migrate(database);
      return work(database);
    } catch (const Unavailable& error) {
      if (!database.IsShared()) throw;
      spdlog::warn("waiting for the {}", error.what());
    }
  } while (SleepUnlessStopped(stop, std::chrono::seconds(1)));
}

/// A stop signal ends this at once.
void Administer(const NodeOptions& node) {
  AwaitDatabase(node, {}, [&](Database& database) {
    if (!node.pool_to_forget.empty() && !Fleet(database).Forget(node.pool_to_forget)) {
      throw Refusal("there is no pool " + node.pool_to_forget);
    }
  });
}

void RunServer(const ServerOptions& options) {
  const NodeOptions& node = options.node;
  if (node.OnlyAdministers()) return Administer(node);
  setenv(kDatabaseVariable, node.database_url.c_str(), /*replace=*/1);  // For the workers.
  std::stop_source stop;
  OnStopSignal([stop]() mutable { stop.request_stop(); });
  umask(077);
  std::filesystem::create_directories(options.data_folder);
  std::filesystem::current_path(options.data_folder);
  const File lock(server_folder::kServerLock, O_RDWR | O_CREAT);
  if (node.database_url.empty() && !lock.TryAcquire(File::Lock::kExclusive)) {
    if (options.is_private) return;  // Another client's server will do.
    throw Refusal("another server is using " + options.data_folder.string());
  }

  // Never undone: shutting the library down can take ten seconds, and the process is ending then.
  grpc_init();
  std::optional<Server> server;
  AwaitDatabase(node, stop.get_token(), [&](Database& /*migrated*/) { server.emplace(options); });
  if (!server) return;
  if (options.is_private) {
    close(server_folder::kReadyDescriptor);
    std::thread([stop]() mutable {
      AwaitLastClient();
      stop.request_stop();
    }).detach();
  }
  do {
    try {
      server->Sweep();
    } catch (const std::exception& error) {
      spdlog::error("removing old data: {}", error.what());
    }
  } while (SleepUnlessStopped(stop.get_token(), std::chrono::minutes(1)));
  spdlog::info("stopping");
  // Nobody is waiting for what a killed command left behind.
  if (options.is_private && !File(server_folder::kClientsLock).IsSharedByOthers()) {
    server->jobs().CancelAll();
  }
}

}  // namespace
}  // namespace tomoseg

int main(int argc, char** argv) try {
  std::signal(SIGPIPE, SIG_IGN);
  spdlog::set_default_logger(spdlog::stderr_logger_mt("server"));
  if (const auto options = tomoseg::ParseServerOptions(argc, argv)) tomoseg::RunServer(*options);
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "tomoseg-server: %s\n", error.what());
  return dynamic_cast<const tomoseg::Refusal*>(&error) != nullptr ? 2 : 1;
}
