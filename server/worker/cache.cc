#include "server/worker/cache.h"

#include <fmt/format.h>

#include <fstream>

#include "server/jobs/supervisor_link.h"

namespace tomoseg {
namespace {

/// A cache holds this program's own structures. A single server never syncs it to disk, so it is
/// good only for the same program, and only until the machine stops. Nodes sync theirs, and differ
/// in their builds and boots.
std::string Stamp() {
  if (!InheritedDatabaseUrl().empty()) return TOMOSEG_VERSION;
  std::string boot;
  std::ifstream("/proc/sys/kernel/random/boot_id") >> boot;
  const std::filesystem::path program = "/proc/self/exe";
  return fmt::format("{} {} {}", boot, file_size(program),
                     last_write_time(program).time_since_epoch().count());
}

}  // namespace

void StartCache(const Task& task) {
  std::filesystem::create_directory(task.scratch.Path(kCacheFolder));
  CacheOf(task).SaveText("stamp", Stamp());
}

std::optional<Scratch> EarlierCache(const Task& task) {
  Scratch earlier = task.scratch.Folder(kEarlierCacheFolder);
  if (!earlier.Has("stamp") || earlier.LoadText("stamp") != Stamp()) return std::nullopt;
  return earlier;
}

}  // namespace tomoseg
