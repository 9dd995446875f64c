// The DICOM gateway: all that parses a peer's bytes. It shares only the store with the API, which
// learns of its work through events that may be lost. It is written to be killed at any moment.

#include <dcmtk/dcmnet/dcmlayer.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <clocale>
#include <condition_variable>
#include <csignal>
#include <fstream>
#include <iostream>
#include <mutex>
#include <thread>

#include "server/jobs/supervisor_link.h"
#include "server/pacs/dispatcher.h"
#include "server/pacs/gateway/courier.h"
#include "server/pacs/gateway/fetcher.h"
#include "server/pacs/gateway/listener.h"
#include "server/pacs/gateway/tls.h"
#include "server/pacs/launcher.h"

namespace tomoseg::pacs {
namespace {

using std::chrono_literals::operator""ms;

constexpr int kFetchers = 4;
constexpr auto kPollingPeriod = 250ms;

struct GatewayOptions {
  std::filesystem::path config_file;
  std::filesystem::path data_folder;
  std::string name;
  double lease_s = 0;
  Limits limits;
};

/// Threads that each do their work over and over, until the process ends.
class Loops {
 public:
  void Repeat(const char* activity, std::chrono::milliseconds pause, std::function<void()> work) {
    std::thread([this, activity, pause, work = std::move(work)] {
      for (uint64_t heard = 0;; heard = Pause(pause, heard)) {
        try {
          work();
        } catch (const std::exception& error) {
          spdlog::error("{}: {}", activity, error.what());
          std::this_thread::sleep_for(1000ms);
        }
      }
    }).detach();
  }

  /// Ends each thread's pause, or its next if it is at work.
  void Ring() {
    const std::scoped_lock lock(mutex_);
    ++rings_;
    rung_.notify_all();
  }

 private:
  uint64_t Pause(std::chrono::milliseconds pause, uint64_t heard) {
    std::unique_lock lock(mutex_);
    rung_.wait_for(lock, pause, [&] { return rings_ != heard; });
    return rings_;
  }

  std::mutex mutex_;
  std::condition_variable rung_;
  uint64_t rings_ = 0;
};

Settings ReadSettings(const std::filesystem::path& config_file) {
  const File file(kSettingsDescriptor);
  std::string toml(file.Size(), '\0');
  file.ReadAt(0, std::as_writable_bytes(std::span(toml)));
  return ParseSettings(toml, config_file);
}

[[noreturn]] void Run(const GatewayOptions& options, const Settings& settings) {
  StartPulse();
  // A peer that is refused may never send again, so it waits with us for PostgreSQL.
  const std::string url = InheritedDatabaseUrl();
  Store store(options.data_folder, Database::Durability::kSynced, {url, /*waits=*/!url.empty()});
  const Disk disk{options.data_folder, options.limits.min_free_bytes};
  Jobs jobs(store, {options.limits.max_queue}, TellSupervisor);
  Receiver receiver(store, settings, disk, options.limits.max_file_bytes, TellSupervisor);
  Dispatcher dispatcher(store, jobs, settings, TellSupervisor);
  Fetcher fetcher(store, settings, receiver, disk, options.name, options.lease_s, TellSupervisor);
  std::optional<Listener> listener;
  if (settings.listen) {
    listener.emplace(File(kListenerDescriptor), settings, receiver, TellSupervisor);
  }

  TellSupervisor({Event::Type::kWorkerReady});
  Loops loops;
  if (listener) loops.Repeat("listening", 0ms, [&] { listener->AcceptOne(); });
  loops.Repeat("making jobs", kPollingPeriod, [&] { dispatcher.Run(); });
  for (int i = 0; i < kFetchers; ++i) {
    loops.Repeat("fetching", kPollingPeriod, [&] { fetcher.Run(); });
  }
  for (const auto& [name, peer] : settings.peers) {
    if (peer.address.port == 0) continue;
    loops.Repeat(
        "delivering", kPollingPeriod,
        [courier = Courier(store, settings, peer, TellSupervisor)]() mutable { courier.Run(); });
  }
  while (AwaitRing()) loops.Ring();
  std::_Exit(EXIT_SUCCESS);  // The supervisor has gone.
}

}  // namespace
}  // namespace tomoseg::pacs

int main(int argc, char** argv) try {
  namespace pacs = tomoseg::pacs;
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  std::signal(SIGPIPE, SIG_IGN);
  std::setlocale(LC_CTYPE, "C.UTF-8");  // Rules match descriptions in any case, beyond ASCII too.
  spdlog::set_default_logger(spdlog::stderr_logger_mt("gateway"));

  pacs::GatewayOptions options;
  bool only_checks = false;
  CLI::App app("The DICOM gateway of tomoseg-server, which starts it.", "tomoseg-gateway");
  app.add_flag("--check", only_checks, "Only see whether the settings can be used");
  app.add_option("--config", options.config_file)->required();
  app.add_option("--data", options.data_folder);
  app.add_option("--name", options.name);
  app.add_option("--lease-seconds", options.lease_s);
  app.add_option("--max-queue", options.limits.max_queue);
  app.add_option("--max-file-size", options.limits.max_file_bytes);
  app.add_option("--min-free", options.limits.min_free_bytes);
  CLI11_PARSE(app, argc, argv);

  // Libraries print parts of headers there, which may name a patient.
  std::cout.setstate(std::ios::failbit);
  std::cerr.setstate(std::ios::failbit);
  const pacs::Settings settings = pacs::ReadSettings(options.config_file);
  pacs::SetUpNetwork(settings);
  if (settings.tls) pacs::MakeListeningTls(*settings.tls);
  if (only_checks) return 0;
  // If memory runs out, the kernel should take this and leave the server.
  std::ofstream("/proc/self/oom_score_adj") << 500;
  pacs::Run(options, settings);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
