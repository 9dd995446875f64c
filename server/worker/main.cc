#include <sys/prctl.h>
#include <tbb/global_control.h>

#include <CLI/CLI.hpp>
#include <csignal>
#include <fstream>
#include <iostream>

#include "base/process.h"
#include "gpu/devices.h"
#include "server/jobs/supervisor_link.h"
#include "server/worker/worker.h"

int main(int argc, char** argv) try {
  using tomoseg::Lane;
  prctl(PR_SET_PDEATHSIG, SIGKILL);

  tomoseg::WorkerOptions options;
  tomoseg::Seat& seat = options.seat;
  bool list_gpus = false;
  bool is_hasty = false;
  int threads = 1;
  std::map<std::string, Lane> lanes;
  for (const Lane lane : tomoseg::kLanes) lanes[NameOf(lane)] = lane;
  CLI::App app("A worker of tomoseg-server, which starts it.", "tomoseg-worker");
  app.add_flag("--list-gpus", list_gpus, "Print the bytes of memory of each GPU");
  app.add_option("--lane", seat.lane)->transform(CLI::CheckedTransformer(lanes));
  app.add_option("--name", seat.worker);
  app.add_option("--node", seat.node);
  app.add_option("--gpu", seat.gpu);
  app.add_option("--host-bytes", seat.limit.host_bytes);
  app.add_option("--gpu-bytes", seat.limit.gpu_bytes);
  app.add_option("--node-bytes", seat.node_bytes);
  app.add_option("--spare", seat.is_spare);
  app.add_option("--data", options.data_folder);
  app.add_option("--threads", threads);
  app.add_option("--cache-bytes", options.queue.max_cache_bytes);
  app.add_option("--lease-seconds", options.queue.lease_s);
  app.add_option("--max-lost-workers", options.queue.max_lost_workers);
  app.add_option("--hasty", is_hasty, "Fail a job that meets a full disk, instead of waiting");
  app.require_option(1, 0);
  CLI11_PARSE(app, argc, argv);

  if (list_gpus) {
    for (const int64_t bytes : tomoseg::GpuMemoryBytes()) std::cout << bytes << '\n';
    return 0;
  }
  // Format libraries print parts of headers there, which may name a patient.
  std::cout.setstate(std::ios::failbit);
  std::cerr.setstate(std::ios::failbit);
  // If memory runs out, the kernel should take a worker and leave the server.
  std::ofstream("/proc/self/oom_score_adj") << 500;
  std::stop_source stop;
  tomoseg::OnStopSignal([stop]() mutable { stop.request_stop(); });
  const tbb::global_control parallelism(tbb::global_control::max_allowed_parallelism, threads);
  options.database = {tomoseg::InheritedDatabaseUrl(), /*waits=*/!is_hasty};
  if (is_hasty) options.queue.max_delays = 0;
  tomoseg::Worker(options).Run(stop.get_token());
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "tomoseg-worker: %s\n", error.what());
  return 1;
}
