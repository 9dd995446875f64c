#pragma once

#include <sys/types.h>

#include <chrono>
#include <filesystem>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "base/file.h"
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
  int file_workers = 2;
  /// There is one worker for each, and always one for the CPU.
  int gpus = 0;
  Capacity capacity;
  /// The worker of Lane::kPacs. It is also told its name and the data folder, as all are.
  std::optional<Command> gateway;
};

/// Keeps worker processes running, hands a dead worker's job back to the queue, and passes the
/// workers' events on. Workers die with the server, however it ends.
class Supervisor {
 public:
  Supervisor(Queue& queue, WorkerPlan plan, EventSink sink);
  /// Kills the workers. Their jobs begin again when a server next starts.
  ~Supervisor();

  /// No event is sent before this.
  void Start();
  /// Tells idle workers to look at the queue.
  void Ring();
  int ReadyWorkers(Lane lane);
  /// Whether every lane of the plan has a worker that is ready. The gateway does not count, so
  /// that nothing a peer sends takes the API out of service.
  bool IsHealthy();

 private:
  using Clock = std::chrono::steady_clock;

  struct Slot {
    Lane lane;
    int gpu = 0;
    pid_t pid = 0;
    /// Never used twice, so that no lease is mistaken for a later worker's.
    std::string name;
    File link;
    bool ready = false;
    /// Why the worker was killed, if we did it.
    std::string kill_reason;
    int failed_starts = 0;
    Clock::time_point start_at;
  };

  void Supervise(const std::stop_token& stop);
  void Attend();
  Command CommandOf(const Slot& slot) const;
  void Launch(Slot& slot);
  void Receive(Slot& slot);
  void Bury(Slot& slot);
  void NoteFailedStart(Slot& slot, const std::string& cause);
  void KillStalled();

  Queue& queue_;
  WorkerPlan plan_;
  EventSink sink_;
  /// Guards each slot's `link` and `ready`, which only the supervising thread changes.
  std::mutex mutex_;
  std::vector<Slot> slots_;
  Clock::time_point next_lease_check_;
  File wake_;
  std::jthread thread_;
};

}  // namespace tomoseg
