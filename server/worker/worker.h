#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>

#include "engine/methods/engine.h"
#include "server/jobs/queue.h"
#include "server/jobs/worker_link.h"
#include "server/worker/task.h"

namespace tomoseg {

struct WorkerOptions {
  std::string name;
  Lane lane = Lane::kFiles;
  int gpu = 0;
  std::filesystem::path data_folder;
  Capacity capacity;
};

/// Runs the stages that wait in one lane, one at a time.
class Worker {
 public:
  explicit Worker(WorkerOptions options);

  /// Returns when the supervisor has gone.
  void Run();

 private:
  void Work(Lease& lease);
  void NoteStudy(const Lease& lease, const Task& task);
  /// Returns the lane of the next stage, or nothing after the last.
  std::optional<Lane> RunStage(v1::Job::Stage stage, Task& task);
  void ReportGpuMemory() const;

  WorkerOptions options_;
  Store store_;
  Queue queue_;
  /// Null in the files lane.
  std::unique_ptr<Engine> engine_;
};

}  // namespace tomoseg
