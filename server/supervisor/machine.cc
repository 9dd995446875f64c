#include "server/supervisor/machine.h"

#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>

#include <fstream>
#include <iterator>
#include <sstream>
#include <stdexcept>
#include <string>

#include "base/file.h"
#include "base/process.h"

namespace tomoseg {

int64_t HostMemoryBytes() {
  int64_t bytes = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  const auto limit_by = [&](const std::filesystem::path& path) {
    if (int64_t limit = 0; std::ifstream(path) >> limit) bytes = std::min(bytes, limit);
  };
  std::ifstream groups("/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    const bool is_v2 = line.starts_with("0::");
    if (!is_v2 && line.find(":memory:") == std::string::npos) continue;
    // Any group above ours limits us too.
    std::filesystem::path group = is_v2 ? "/sys/fs/cgroup" : "/sys/fs/cgroup/memory";
    for (const auto& part : std::filesystem::path(line.substr(line.find('/')))) {
      group /= part.relative_path();
      limit_by(group / (is_v2 ? "memory.max" : "memory.limit_in_bytes"));
    }
  }
  return bytes;
}

std::vector<int64_t> FindGpus() {
  auto [reading, writing] = MakePipe();
  const pid_t pid = Spawn({SiblingProgram("tomoseg-worker"), "--list-gpus"},
                          {{STDOUT_FILENO, writing.descriptor()}});
  writing = {};
  std::istringstream lines(ReadToEnd(reading));
  int status = 0;
  if (waitpid(pid, &status, 0) != pid || status != 0) {
    throw std::runtime_error("tomoseg-worker could not list the GPUs");
  }
  return {std::istream_iterator<int64_t>(lines), {}};
}

}  // namespace tomoseg
