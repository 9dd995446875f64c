#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>

#include "engine/methods/engine.h"
#include "server/jobs/invitations.h"
#include "server/jobs/queue.h"
#include "server/jobs/worker_link.h"
#include "server/worker/task.h"

namespace tomoseg {

struct WorkerOptions {
  Seat seat;
  std::filesystem::path data_folder;
  DatabaseOptions database;
  QueueOptions queue;
};

/// Runs the stages that wait in one lane, one at a time. When none waits, it helps other workers.
class Worker {
 public:
  explicit Worker(WorkerOptions options);

  /// Returns when the supervisor has gone, or between stages once a stop is requested. A spare also
  /// returns when it finds no work.
  void Run(const std::stop_token& stop);

 private:
  void Work(Lease& lease);
  void Help(Engagement& engagement, const std::stop_token& stop);
  Task TaskOf(Lease& lease, Progress progress);
  void RunAndRecord(Lease& lease);
  /// Deals with the job of a stage that has thrown, and throws if this process must end.
  void HandleFailure(const Lease& lease, const std::exception& exception);
  void PrepareDecoding(const Lease& lease, Task& task);
  void NoteStudy(const Lease& lease, const Task& task);
  /// Returns the lane of the next stage, or nothing after the last.
  std::optional<Lane> RunStage(v1::Job::Stage stage, Task& task);

  WorkerOptions options_;
  Store store_;
  Queue queue_;
  Invitations invitations_;
  /// Null in the files lane.
  std::unique_ptr<Engine> engine_;
};

}  // namespace tomoseg
