#pragma once

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <map>
#include <mutex>
#include <string>

namespace tomoseg {

/// Wakes the threads that watch a job when it may have changed.
class Changes {
 public:
  /// Sees every change from its construction on.
  class Watch {
   public:
    Watch(Changes& changes, const std::string& job_id) : changes_(changes) {
      const std::scoped_lock lock(changes.mutex_);
      entry_ = changes.watches_.emplace(job_id, this);
    }
    Watch(const Watch&) = delete;
    ~Watch() {
      const std::scoped_lock lock(changes_.mutex_);
      changes_.watches_.erase(entry_);
    }

    /// Returns after a change since the last call, or after `timeout`. False if the server stops.
    bool Wait(std::chrono::milliseconds timeout) {
      std::unique_lock lock(changes_.mutex_);
      wake_.wait_for(lock, timeout, [&] { return changed_ || changes_.closed_; });
      changed_ = false;
      return !changes_.closed_;
    }

   private:
    friend class Changes;
    Changes& changes_;
    std::multimap<std::string, Watch*>::iterator entry_;
    std::condition_variable wake_;
    bool changed_ = false;
  };

  void Announce(const std::string& job_id) {
    const std::scoped_lock lock(mutex_);
    for (auto [entry, end] = watches_.equal_range(job_id); entry != end; ++entry) {
      entry->second->changed_ = true;
      entry->second->wake_.notify_one();
    }
  }

  void Close() {
    const std::scoped_lock lock(mutex_);
    closed_ = true;
    for (const auto& [job_id, watch] : watches_) watch->wake_.notify_one();
  }

 private:
  std::mutex mutex_;
  std::multimap<std::string, Watch*> watches_;
  bool closed_ = false;
};

}  // namespace tomoseg
