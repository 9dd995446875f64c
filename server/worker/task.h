#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "engine/core/progress.h"
#include "engine/core/team.h"
#include "engine/core/volume_source.h"
#include "server/jobs/event.h"
#include "server/jobs/fleet.h"
#include "server/jobs/worker_link.h"
#include "server/worker/parts.h"
#include "server/worker/scratch.h"

namespace tomoseg {

/// What a method will need at most.
struct MemoryNeed {
  /// Of the host, when it runs on the CPU.
  int64_t cpu_bytes = 0;
  /// Of the host and the GPU, when it runs on one.
  int64_t gpu_host_bytes = 0;
  int64_t gpu_bytes = 0;

  /// With `bytes` more that stay on the host.
  MemoryNeed WithHost(int64_t bytes) const {
    return {cpu_bytes + bytes, gpu_host_bytes + bytes, gpu_bytes};
  }
};

/// For one method after the other.
MemoryNeed Max(const MemoryNeed& a, const MemoryNeed& b);

/// The progress of one of `count` equal steps.
inline Progress ShareOf(const Progress& progress, int64_t step, int64_t count) {
  return progress.Part(static_cast<double>(step) / count, static_cast<double>(step + 1) / count);
}

/// Unless the report has the same note already.
void AddNote(v1::Report& report, const std::string& sentence);

/// Thrown when a stage is too large for this worker, though not for all of its lane.
struct Outgrown {
  Memory need;
};

/// One stage of one job, with all that it may read and write.
struct Task {
  const v1::JobSpec& spec;
  v1::Report& report;
  std::map<std::string, std::vector<InputFile>> inputs;
  Scratch scratch;
  Capacity capacity;
  Progress progress;
  Parts parts;
  /// The job that this one corrects, if any.
  std::string earlier_job;
  std::map<std::string, std::filesystem::path> outputs;
  /// The workers of all nodes, and what the job will need of the one that segments it.
  std::vector<Crew> crews;
  Memory need;
  /// While segmenting, this worker with those that are idle, for one time point.
  std::function<std::unique_ptr<Team>(int64_t time)> gather_team;

  /// Lets `Route` choose among these, and makes `capacity.gpu_bytes` that of the largest GPU.
  void PlanFor(std::vector<Crew> fleet);
  /// The lane that will segment. Throws a Refusal if the job fits none that it may use.
  Lane Route(const MemoryNeed& estimate);
  /// Throws a Refusal if the input `role` needs more memory than a job may have, or else Outgrown
  /// if it needs more than this worker has.
  void CheckHostMemory(int64_t bytes, const std::string& role) const;

  /// The path to write an output to.
  std::filesystem::path AddOutput(const std::string& role);

  void Note(const std::string& sentence) { AddNote(report, sentence); }
};

}  // namespace tomoseg
