#include "server/supervisor/cgroup.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <string>

namespace tomoseg {
namespace {

/// No limit is written as "max" or -1, and then has no effect here.
void ApplyLimits(const std::filesystem::path& group, Allowance& allowance) {
  for (const char* name : {"memory.max", "memory.limit_in_bytes"}) {
    if (int64_t limit = 0; std::ifstream(group / name) >> limit) {
      allowance.memory_bytes = std::min(allowance.memory_bytes, limit);
    }
  }
  int64_t quota = 0;
  int64_t period = 0;
  if (!(std::ifstream(group / "cpu.max") >> quota >> period)) {
    std::ifstream(group / "cpu.cfs_quota_us") >> quota;
    std::ifstream(group / "cpu.cfs_period_us") >> period;
  }
  if (quota > 0 && period > 0) {
    allowance.threads = std::min<int64_t>(allowance.threads, (quota + period - 1) / period);
  }
}

}  // namespace

Allowance MachineAllowance() {
  cpu_set_t cores;
  const bool is_known = sched_getaffinity(0, sizeof(cores), &cores) == 0;
  return {sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE),
          is_known ? CPU_COUNT(&cores) : static_cast<int>(sysconf(_SC_NPROCESSORS_ONLN))};
}

Allowance WithinCgroup(Allowance allowance, const std::filesystem::path& root) {
  std::ifstream groups(root / "proc/self/cgroup");
  for (std::string number, controllers, path; std::getline(groups, number, ':') &&
                                              std::getline(groups, controllers, ':') &&
                                              std::getline(groups, path);) {
    // Any group above ours limits us too. In a container, only the topmost may be visible.
    std::filesystem::path group = root / "sys/fs/cgroup" / controllers;
    for (const auto& part : std::filesystem::path(path)) {
      group /= part.relative_path();
      ApplyLimits(group, allowance);
    }
  }
  return allowance;
}

}  // namespace tomoseg
