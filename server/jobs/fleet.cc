#include "server/jobs/fleet.h"

#include <algorithm>

#include "server/store/database.h"

namespace tomoseg {
namespace {

constexpr double kRestartTimeS = 600;
constexpr double kPoolLifeS = 30 * 24 * 3600;

}  // namespace

void Fleet::Report(const std::string& node, const std::string& pool, const std::vector<Crew>& crews,
                   double live_s) {
  database_.Transact([&] {
    for (const Crew& crew : crews) {
      database_.Query(
          "INSERT INTO workers (node, lane, pool, ready, host_bytes, gpu_bytes, seen_at, "
          "live_until) VALUES (?1, ?2, ?3, ?4, ?5, ?6, clock(), clock() + ?7) "
          "ON CONFLICT (node, lane) DO UPDATE SET ready = excluded.ready, "
          "seen_at = excluded.seen_at, live_until = excluded.live_until",
          {node, crew.lane, pool, crew.ready, crew.limit.host_bytes, crew.limit.gpu_bytes, live_s});
    }
  });
}

void Fleet::Prune(double later_s) {
  database_.Query(
      "DELETE FROM workers WHERE live_until < clock() + ?1 AND (live_until < clock() + ?2 OR "
      "EXISTS (SELECT 1 FROM workers AS later WHERE later.pool = workers.pool AND "
      "later.node != workers.node AND later.seen_at > workers.seen_at))",
      {later_s - kRestartTimeS, later_s - kPoolLifeS});
}

bool Fleet::Forget(const std::string& pool) {
  return !database_.Query("DELETE FROM workers WHERE pool = ?1 RETURNING 1", {pool}).empty();
}

void Fleet::ForgetAll() { database_.Query("DELETE FROM workers"); }

std::vector<Crew> Fleet::Crews() {
  std::vector<Crew> crews;
  for (const Row& row : database_.Query(
           "SELECT lane, host_bytes, gpu_bytes, sum(CASE WHEN live_until > clock() THEN ready "
           "ELSE 0 END) FROM workers GROUP BY lane, host_bytes, gpu_bytes")) {
    crews.push_back({row[0].Int<Lane>(), {row[1].Int(), row[2].Int()}, row[3].Int<int>()});
  }
  return crews;
}

int Fleet::IdleWorkers(Lane lane, const Memory& need) {
  int idle = 0;
  for (const Row& row : database_.Query(
           "SELECT ready - (SELECT count(*) FROM jobs WHERE state <= 2 AND state = 2 AND "
           "jobs.node = workers.node AND jobs.lane = ?1 AND on_spare = 0) FROM workers "
           "WHERE lane = ?1 AND host_bytes >= ?2 AND gpu_bytes >= ?3 AND live_until > clock()",
           {lane, need.host_bytes, need.gpu_bytes})) {
    idle += std::max(row[0].Int<int>(), 0);
  }
  return idle;
}

bool AnyFits(const std::vector<Crew>& crews, Lane lane, const Memory& need) {
  return std::ranges::any_of(
      crews, [&](const Crew& crew) { return crew.lane == lane && need.FitsIn(crew.limit); });
}

}  // namespace tomoseg
