#include "server/jobs/schedule.h"

#include <algorithm>

#include "server/jobs/fleet.h"

namespace tomoseg {
namespace {

/// Decoding twice is not worth saving this much disk in a lane.
constexpr int64_t kNegligibleBytes = int64_t{256} << 20;
constexpr int kMaxSmallJobs = 256;

/// From a row that begins with its three columns.
Schedule::Place PlaceOf(const Row& row) { return {row[0].Int(), row[1].Int(), row[2].Int()}; }

}  // namespace

Schedule::Place Schedule::Admit(const std::string& owner, const v1::JobSpec& spec) {
  const int64_t tier = int64_t{-2} * spec.priority() + (spec.batch() ? 1 : 0);
  const Row turns = database_.Query(
      "SELECT coalesce((SELECT min(turn) FROM jobs WHERE state <= 2 AND state = 1 AND tier = ?1), "
      "(SELECT max(turn) FROM jobs WHERE state <= 2 AND state = 2 AND tier = ?1), 0), "
      "coalesce((SELECT max(turn) FROM jobs WHERE state <= 2 AND owner = ?2 AND tier = ?1) + 1, 0)",
      {tier, owner})[0];
  return {tier, std::max(turns[0].Int(), turns[1].Int())};
}

std::optional<std::string> Schedule::NextFor(const Seat& seat) {
  if (seat.is_spare && !HasOnlyLongStages(seat)) return std::nullopt;
  std::optional<Candidate> first = FirstWaiting(seat);
  if (seat.lane == Lane::kFiles && !seat.is_spare) {
    for (const Lane lane : {Lane::kCpu, Lane::kCuda}) {
      const std::optional<Candidate> parked = FirstToUnpark(lane);
      if (parked && (!first || parked->place < first->place)) first = parked;
    }
  }
  // Taking a smaller job meanwhile could keep a large one waiting for ever.
  if (!first || !HasRoom(seat, first->need)) return std::nullopt;
  return first->id;
}

std::optional<Schedule::Candidate> Schedule::FirstWaiting(const Seat& seat) {
  const std::string select =
      "SELECT tier, turn, seq, id, host_bytes, gpu_bytes FROM jobs WHERE state = 1 AND parked = 0 "
      "AND lane = ?1 AND host_bytes <= ?2 AND gpu_bytes <= ?3 AND not_before <= clock() ";
  const std::string first = "ORDER BY tier, turn, seq LIMIT 1";
  const auto [host_bytes, gpu_bytes] = seat.limit;
  // An owner gets one spare at a time, since its job may turn out long too.
  const auto rows =
      seat.is_spare
          ? database_.Query(
                select +
                    "AND batch = 0 AND changed_at <= ?4 AND owner NOT IN (SELECT owner "
                    "FROM jobs WHERE state <= 2 AND state = 2 AND node = ?5 AND "
                    "lane = ?1 AND on_spare = 1) " +
                    first,
                {seat.lane, host_bytes, gpu_bytes, Now() - options_.spare_after_s, seat.node})
          : database_.Query(select + first, {seat.lane, host_bytes, gpu_bytes});
  if (rows.empty()) return std::nullopt;
  return Candidate{PlaceOf(rows[0]), rows[0][3].Text(), {rows[0][4].Int(), rows[0][5].Int()}};
}

std::optional<Schedule::Candidate> Schedule::FirstToUnpark(Lane lane) {
  const auto rows = database_.Query(
      "SELECT tier, turn, seq, id, parked FROM jobs WHERE state = 1 AND parked > 0 AND "
      "bound_for = ?1 ORDER BY tier, turn, seq LIMIT 1",
      {lane});
  if (rows.empty() || !IsNearHead(lane, PlaceOf(rows[0]), rows[0][4].Int<int>())) {
    return std::nullopt;
  }
  return Candidate{PlaceOf(rows[0]), rows[0][3].Text()};
}

int Schedule::Parking(const std::string& job_id, Lane lane, int64_t decoded_bytes) {
  const int window = std::clamp<int64_t>(kNegligibleBytes / std::max<int64_t>(decoded_bytes, 1),
                                         options_.decoded_jobs, kMaxSmallJobs);
  const Row job = database_.Query("SELECT tier, turn, seq FROM jobs WHERE id = ?1", {job_id}).at(0);
  return IsNearHead(lane, PlaceOf(job), window) ? 0 : window;
}

bool Schedule::IsNearHead(Lane lane, const Place& place, int window) {
  const auto has_fewer_ahead_than = [&](int count) {
    return database_
        .Query(
            "SELECT 1 FROM jobs WHERE state <= 2 AND bound_for = ?1 AND (state = 1 OR lane != ?1) "
            "AND (tier, turn, seq) < (?2, ?3, ?4) ORDER BY tier, turn, seq LIMIT 1 OFFSET ?5",
            {lane, place.tier, place.turn, place.seq, count - 1})
        .empty();
  };
  if (has_fewer_ahead_than(window)) return true;
  int workers = 0;
  for (const Crew& crew : Fleet(database_).Crews()) workers += crew.lane == lane ? crew.ready : 0;
  return workers > window && has_fewer_ahead_than(workers);
}

bool Schedule::HasOnlyLongStages(const Seat& seat) {
  const auto stages = database_.Query(
      "SELECT batch = 1 OR changed_at <= ?4 FROM jobs WHERE state <= 2 AND state = 2 AND "
      "node = ?1 AND lane = ?2 AND gpu = ?3",
      {seat.node, seat.lane, seat.gpu, Now() - options_.long_stage_s});
  return !stages.empty() &&
         std::ranges::all_of(stages, [](const Row& is_long) { return is_long[0].Int<bool>(); });
}

bool Schedule::HasRoom(const Seat& seat, const Memory& need) {
  if (need.FitsIn({})) return true;
  const Row used = database_.Query(
      "SELECT coalesce(sum(host_bytes), 0), coalesce(sum(CASE WHEN gpu = ?2 THEN gpu_bytes END), "
      "0) FROM jobs WHERE state <= 2 AND state = 2 AND node = ?1",
      {seat.node, seat.gpu})[0];
  const int64_t free_gpu_bytes = std::max<int64_t>(seat.limit.gpu_bytes - used[1].Int(), 0);
  return need.FitsIn({seat.node_bytes - used[0].Int(), free_gpu_bytes});
}

}  // namespace tomoseg
