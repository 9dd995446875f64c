#include <sys/prctl.h>

#include <CLI/CLI.hpp>
#include <csignal>
#include <fstream>
#include <iostream>

#include "gpu/devices.h"
#include "server/worker/worker.h"

int main(int argc, char** argv) try {
  using tomoseg::Lane;
  prctl(PR_SET_PDEATHSIG, SIGKILL);

  tomoseg::WorkerOptions options;
  bool list_gpus = false;
  std::map<std::string, Lane> lanes;
  for (const Lane lane : tomoseg::kLanes) lanes[NameOf(lane)] = lane;
  CLI::App app("A worker of tomoseg-server, which starts it.", "tomoseg-worker");
  app.add_flag("--list-gpus", list_gpus, "Print the bytes of memory of each GPU");
  app.add_option("--lane", options.lane)->transform(CLI::CheckedTransformer(lanes));
  app.add_option("--gpu", options.gpu);
  app.add_option("--name", options.name);
  app.add_option("--data", options.data_folder);
  app.add_option("--host-bytes", options.capacity.host_bytes);
  app.add_option("--gpu-bytes", options.capacity.gpu_bytes);
  app.add_option("--cache-bytes", options.capacity.cache_bytes);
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
  tomoseg::Worker(options).Run();
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "tomoseg-worker: %s\n", error.what());
  return 1;
}
