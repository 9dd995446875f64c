#pragma once

#include <atomic>
#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

namespace tomoseg {

inline constexpr int64_t kDefaultCacheBytes = int64_t{10} << 30;

/// What succeeded jobs leave to speed up their corrections: a flat folder of files for each, which
/// never change. Any of them may go at any time. Several processes may use this at once.
class Caches {
 public:
  explicit Caches(std::filesystem::path folder);

  /// Moves `files`, a folder on the same disk, into the store.
  void Keep(const std::string& job_id, const std::filesystem::path& files) const;
  /// Makes the folder `target` with hard links to all files of a job's cache, or else not at all.
  void Borrow(const std::string& job_id, const std::filesystem::path& target) const;
  void Remove(const std::string& job_id) const;
  /// Keeps the most recently used caches that fit in `max_bytes`.
  void Trim(int64_t max_bytes) const;
  /// The same, but only once the caches that `job_id` and those before it have added call for it.
  void TrimAfter(const std::string& job_id, int64_t max_bytes);

  /// The jobs that have one, the most recently used first.
  std::vector<std::string> Jobs() const;

 private:
  std::filesystem::path folder_;
  /// What has been added since the last trimming, as a share of what may be kept.
  std::atomic<double> added_ = 0;
};

}  // namespace tomoseg
