#pragma once

#include <string>
#include <vector>

#include "server/jobs/event.h"

namespace tomoseg {

class Database;

/// Workers of one lane and size.
struct Crew {
  Lane lane = Lane::kFiles;
  Memory limit;
  int ready = 0;
};

/// The workers that the nodes have, and those that may come back: of any node that was there ten
/// minutes ago, and of each pool's last node for thirty days.
class Fleet {
 public:
  explicit Fleet(Database& database) : database_(database) {}

  /// The node counts as live for `live_s` from now.
  void Report(const std::string& node, const std::string& pool, const std::vector<Crew>& crews,
              double live_s);
  /// Forgets the nodes that are no longer expected, as it will be in `later_s`.
  void Prune(double later_s = 0);
  /// False if there is no such pool. Its live nodes, if any, report again.
  bool Forget(const std::string& pool);
  void ForgetAll();

  /// One for each lane and size. Only live nodes add to `ready`.
  std::vector<Crew> Crews();
  /// The ready workers that could hold `need` and have no stage of a job.
  int IdleWorkers(Lane lane, const Memory& need);

 private:
  Database& database_;
};

bool AnyFits(const std::vector<Crew>& crews, Lane lane, const Memory& need);

}  // namespace tomoseg
