#pragma once

// Which job runs next. The queue's order is by tier (the priority, and within that a batch last),
// then by turn, then by arrival. An owner's jobs take successive turns, and an owner with none
// begins at the head's. So owners alternate, however many jobs one of them has queued.

#include <compare>
#include <cstdint>
#include <optional>
#include <string>

#include "server/jobs/event.h"
#include "server/store/database.h"

namespace tomoseg {

/// A worker, as the queue knows it.
struct Seat {
  Lane lane = Lane::kFiles;
  /// Never used twice, so that no lease is mistaken for a later worker's.
  std::string worker;
  std::string node;
  int gpu = 0;
  /// For one job.
  Memory limit{INT64_MAX, INT64_MAX};
  /// Of host memory, for all of the node's jobs together.
  int64_t node_bytes = INT64_MAX;
  /// A spare shares a device with long jobs, so that a short one need not wait for them.
  bool is_spare = false;
};

struct ScheduleOptions {
  /// All jobs are checked as they arrive, but only this many at the head of a lane keep their
  /// decoded volumes, or more if they are small or the workers many. The others are parked, and
  /// decoded again when their turn nears, so that a long queue fills no disk.
  int decoded_jobs = 8;
  /// A stage is long once it has run for this time, and a batch's from the start.
  double long_stage_s = 60;
  /// A spare takes only what has waited this long, and so has been left by the other workers.
  double spare_after_s = 1;
};

class Schedule {
 public:
  struct Place {
    int64_t tier = 0;
    int64_t turn = 0;
    int64_t seq = 0;

    auto operator<=>(const Place&) const = default;
  };

  explicit Schedule(Database& database, ScheduleOptions options = {})
      : database_(database), options_(options) {}

  /// Of a new job, less its `seq`.
  Place Admit(const std::string& owner, const v1::JobSpec& spec);
  /// The id of the job that the worker should take now.
  std::optional<std::string> NextFor(const Seat& seat);
  /// The value of `parked` for a job that has just been decoded: 0 if it keeps its files.
  int Parking(const std::string& job_id, Lane lane, int64_t decoded_bytes);

 private:
  struct Candidate {
    Place place;
    std::string id;
    Memory need;
  };

  std::optional<Candidate> FirstWaiting(const Seat& seat);
  std::optional<Candidate> FirstToUnpark(Lane lane);
  bool IsNearHead(Lane lane, const Place& place, int window);
  bool HasOnlyLongStages(const Seat& seat);
  /// Beside the jobs that run on its node.
  bool HasRoom(const Seat& seat, const Memory& need);

  Database& database_;
  ScheduleOptions options_;
};

}  // namespace tomoseg
