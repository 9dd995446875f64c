#include "server/worker_plan.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/process.h"
#include "server/supervisor/cgroup.h"

namespace tomoseg {
namespace {

constexpr int kSparesPerDevice = 2;
/// Within the 30 seconds that Kubernetes gives by default.
constexpr double kNodeDrainS = 20;

/// The rest is for the other processes, and on a GPU for CUDA's own needs.
int64_t Usable(int64_t bytes) { return bytes / 100 * 85; }

}  // namespace

WorkerPlan PlanWorkers(const ServerOptions& options, const std::string& node,
                       const std::vector<int64_t>& gpus,
                       const std::optional<pacs::Launcher>& gateway) {
  const Allowance allowance = WithinCgroup(MachineAllowance());
  const bool is_alone = options.node.database_url.empty();
  WorkerPlan plan{
      .data_folder = options.data_folder,
      .worker = {{SiblingProgram("tomoseg-worker"), fmt::format("--threads={}", allowance.threads),
                  fmt::format("--cache-bytes={}", options.retention.max_cache_bytes),
                  fmt::format("--max-lost-workers={}", options.node.max_lost_workers),
                  fmt::format("--hasty={}", options.is_private)}},
      .gateway = gateway ? gateway->command() : Command(),
      .lease_s = options.node.lease_s,
      .drain_s = options.node.drain_s.value_or(is_alone ? 0 : kNodeDrainS),
      .is_alone = is_alone};
  if (gateway) plan.seats.push_back({Lane::kPacs});
  if (!options.node.Has(Role::kWorker)) return plan;

  const int64_t usable_bytes = Usable(allowance.memory_bytes);
  const int64_t job_bytes = options.max_memory_bytes > 0 ? options.max_memory_bytes : usable_bytes;
  const auto add = [&](Lane lane, int gpu, int workers) {
    const Memory limit{job_bytes, lane == Lane::kCuda ? Usable(std::ranges::min(gpus)) : 0};
    for (int i = 0; i < workers + kSparesPerDevice; ++i) {
      plan.seats.push_back(
          {lane, "", node, gpu, limit, std::max(job_bytes, usable_bytes), i >= workers});
    }
  };
  add(Lane::kFiles, 0, options.file_workers);
  add(Lane::kCpu, 0, 1);
  for (int gpu = 0; gpu < std::ssize(gpus); ++gpu) add(Lane::kCuda, gpu, 1);
  return plan;
}

}  // namespace tomoseg
