#pragma once

#include <sys/types.h>

#include <chrono>
#include <filesystem>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "base/file.h"
#include "server/jobs/fleet.h"
#include "server/jobs/queue.h"
#include "server/jobs/worker_link.h"

namespace tomoseg {

/// A program to start, as Spawn takes it.
struct Command {
  std::vector<std::string> arguments;
  std::map<int, int> descriptors;
};

struct WorkerPlan {
  std::filesystem::path data_folder;
  /// The workers to keep running, and the spares to start when they are wanted.
  std::vector<Seat> seats;
  /// Each worker is also told its seat, the data folder and the lease's length.
  Command worker;
  /// The worker of Lane::kPacs.
  Command gateway;
  double lease_s = 0;
  /// How long the workers have to finish their stages when the server stops.
  double drain_s = 0;
  /// Whether no other node could take the jobs of a lane whose workers do not start.
  bool is_alone = true;
};

/// Keeps worker processes running, hands a dead worker's job back to the queue, and passes the
/// workers' events on. Workers die with the server, however it ends.
class Supervisor {
 public:
  Supervisor(Queue& queue, WorkerPlan plan, EventSink sink);
  ~Supervisor() { Stop(); }

  /// No event is sent before this.
  void Start();
  /// Lets the workers finish, within the plan's time, and hands back what they have not.
  void Stop();

  /// Tells idle workers to look at the queue.
  void Ring();
  /// Starts a spare on each device where `has_work` says that one would find a job.
  void StartSpares(const std::function<bool(const Seat&)>& has_work);

  /// One for each lane of the plan. Spares do not count.
  std::vector<Crew> Crews();
  int ReadyWorkers(Lane lane);
  /// Whether every lane of the plan has a worker that is ready. The gateway counts only where it
  /// is alone, so that nothing a peer sends takes the workers out of service.
  bool IsHealthy();
  /// Whether the workers of some lane fail to start, time after time.
  bool IsBroken();

 private:
  using Clock = std::chrono::steady_clock;

  struct Slot {
    /// Only its `worker` changes.
    Seat seat;
    pid_t pid = 0;
    File link;
    bool ready = false;
    /// Of a spare, from when it is asked for until it has gone.
    bool is_wanted = false;
    int failed_starts = 0;
    /// Workers lost since one last finished a stage.
    int losses = 0;
    /// Counted, and not timed, so that a pause of the whole node is no worker's fault.
    int silent_seconds = 0;
    /// Why the worker was killed, if we did it.
    std::string kill_reason;
    Clock::time_point start_at;
  };

  void Supervise(const std::stop_token& stop);
  void Drain();
  void LaunchMissing();
  void Attend();
  Command CommandOf(const Seat& seat) const;
  void Launch(Slot& slot);
  void Receive(Slot& slot);
  void Bury(Slot& slot);
  void NoteFailedStart(Slot& slot, const std::string& cause);
  void KillStalled();

  Queue& queue_;
  const WorkerPlan plan_;
  EventSink sink_;
  /// Guards each slot's `link`, `ready`, `is_wanted` and `failed_starts`.
  std::mutex mutex_;
  std::vector<Slot> slots_;
  Clock::time_point next_second_;
  bool is_draining_ = false;
  File wake_;
  std::jthread thread_;
};

}  // namespace tomoseg
