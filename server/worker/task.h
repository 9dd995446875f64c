#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "engine/core/progress.h"
#include "engine/core/volume_source.h"
#include "engine/io/volume_file.h"
#include "server/jobs/event.h"
#include "server/jobs/worker_link.h"
#include "server/worker/scratch.h"

namespace tomoseg {

/// What a method will need at most.
struct MemoryNeed {
  /// Of the host, when it runs on the CPU.
  int64_t cpu_bytes = 0;
  /// Of the host and the GPU, when it runs on one.
  int64_t gpu_host_bytes = 0;
  int64_t gpu_bytes = 0;
};

/// One stage of one job, with all that it may read and write.
struct Task {
  const v1::JobSpec& spec;
  v1::Report& report;
  std::map<std::string, std::vector<InputFile>> inputs;
  Scratch scratch;
  Capacity capacity;
  Progress progress;
  std::map<std::string, std::filesystem::path> outputs;

  /// The lane that will segment. Throws a Refusal if the job fits none that it may use.
  Lane Route(const MemoryNeed& need) const;

  FileFormat format() const;
  /// The path to write an output to.
  std::filesystem::path AddOutput(const std::string& role);
  /// Adds an output in the job's format.
  void WriteOutput(const std::string& role, const VolumeView& volume);

  void Note(const std::string& sentence) { report.add_notes(sentence); }
};

}  // namespace tomoseg
