#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <string>
#include <thread>

#include "server/jobs/fleet.h"
#include "server/jobs/queue.h"
#include "server/supervisor/supervisor.h"

namespace tomoseg {

struct KeeperOptions {
  std::string node;
  std::string pool;
  double lease_s = 0;
};

/// A node's round of the database, about once a second: it reports the node's workers, asks for
/// spares, and recovers the jobs of any node that has died.
class Keeper {
 public:
  /// `after_round` is called on this object's thread.
  Keeper(Database& database, Queue& queue, Supervisor& supervisor, KeeperOptions options,
         std::function<void()> after_round);

  /// Makes the first round, on this thread.
  void Register() { Round(); }
  void Start();
  /// From now on it reports that the node's workers take no more.
  void Retire() { has_retired_ = true; }
  bool ReachesDatabase() const;

 private:
  using Clock = std::chrono::steady_clock;

  void Run(const std::stop_token& stop);
  void Round();
  void Report();
  void NoteContact();

  Fleet fleet_;
  Queue& queue_;
  Supervisor& supervisor_;
  const KeeperOptions options_;
  const Clock::duration lease_;
  std::function<void()> after_round_;

  std::vector<Crew> reported_;
  Clock::time_point next_report_;
  /// Since when the database has answered without a break.
  Clock::time_point steady_since_;
  std::atomic<Clock::time_point> last_contact_;
  std::atomic<bool> has_failed_ = false;
  std::atomic<bool> has_retired_ = false;
  std::jthread thread_;
};

}  // namespace tomoseg
