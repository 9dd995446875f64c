#include "server/store/caches.h"

#include <sys/stat.h>

#include <algorithm>
#include <functional>
#include <map>
#include <utility>

#include "base/file.h"
#include "base/sha256.h"

namespace tomoseg {
namespace {

namespace fs = std::filesystem;

/// So that trimming stays quick.
constexpr int kMaxCaches = 256;

void MarkUsed(const fs::path& cache) {
  std::error_code gone;
  fs::last_write_time(cache, fs::file_time_type::clock::now(), gone);
}

/// The disk space of each file, by inode: a correction shares files with the job before it.
std::map<ino_t, int64_t> SpaceOf(const fs::path& cache) {
  constexpr int64_t kBlockBytes = 512;
  std::map<ino_t, int64_t> space;
  std::error_code gone;
  for (fs::directory_iterator file(cache, gone), end; !gone && file != end; file.increment(gone)) {
    if (struct stat status{}; stat(file->path().c_str(), &status) == 0) {
      space[status.st_ino] = status.st_blocks * kBlockBytes;
    }
  }
  return space;
}

}  // namespace

Caches::Caches(fs::path folder) : folder_(std::move(folder)) { MakePrivateFolder(folder_); }

void Caches::Keep(const std::string& job_id, const fs::path& files) const {
  Remove(job_id);
  MarkUsed(files);
  fs::rename(files, folder_ / job_id);
}

void Caches::Borrow(const std::string& job_id, const fs::path& target) const {
  const fs::path cache = folder_ / job_id;
  std::error_code error;
  fs::copy(cache, target, fs::copy_options::recursive | fs::copy_options::create_hard_links, error);
  // A cache loses its name before any file, so one that is still there was whole all along.
  if (error || !fs::exists(cache)) fs::remove_all(target);
  MarkUsed(cache);
}

void Caches::Remove(const std::string& job_id) const {
  const fs::path doomed = folder_ / RandomId();
  std::error_code absent;
  fs::rename(folder_ / job_id, doomed, absent);
  fs::remove_all(doomed, absent);
}

void Caches::Trim(int64_t max_bytes) const {
  std::map<ino_t, int64_t> kept_files;
  int kept = 0;
  for (const std::string& job_id : Jobs()) {
    std::map<ino_t, int64_t> files = SpaceOf(folder_ / job_id);
    int64_t bytes = 0;
    for (const auto& [inode, size] : files) bytes += kept_files.contains(inode) ? 0 : size;
    if (bytes > max_bytes || kept == kMaxCaches) {
      Remove(job_id);
      continue;
    }
    kept_files.merge(files);
    max_bytes -= bytes;
    ++kept;
  }
}

void Caches::TrimAfter(const std::string& job_id, int64_t max_bytes) {
  constexpr double kSlack = 0.05;
  double bytes = 0;
  for (const auto& [inode, size] : SpaceOf(folder_ / job_id)) bytes += size;
  added_ += std::max(bytes / (max_bytes + 1), kSlack / 64);
  if (added_ < kSlack) return;
  added_ = 0;
  Trim(max_bytes);
}

std::vector<std::string> Caches::Jobs() const {
  std::multimap<fs::file_time_type, std::string, std::greater<>> by_use;
  for (const fs::directory_entry& cache : fs::directory_iterator(folder_)) {
    std::error_code gone;
    by_use.emplace(cache.last_write_time(gone), cache.path().filename());
  }
  std::vector<std::string> jobs;
  jobs.reserve(by_use.size());
  for (const auto& [time, job_id] : by_use) jobs.push_back(job_id);
  return jobs;
}

}  // namespace tomoseg
