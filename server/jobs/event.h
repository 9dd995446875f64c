#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <string_view>

#include "tomoseg/v1/job.pb.h"

namespace tomoseg {

/// A group of workers that can take each other's place. The values are stored. The one
/// worker of kPacs is the DICOM gateway.
enum class Lane { kFiles = 0, kCpu = 1, kCuda = 2, kPacs = 3 };
inline constexpr std::array kLanes = {Lane::kFiles, Lane::kCpu, Lane::kCuda, Lane::kPacs};

inline const char* NameOf(Lane lane) {
  return std::array{"files", "cpu", "cuda", "pacs"}[static_cast<int>(lane)];
}
inline const char* NameOf(v1::Job::Stage stage) {
  return std::array{"", "decode", "segment", "encode", "fetch"}[stage];
}

/// What a stage needs of a worker, or the most that a worker gives.
struct Memory {
  int64_t host_bytes = 0;
  int64_t gpu_bytes = 0;

  bool FitsIn(const Memory& limit) const {
    return host_bytes <= limit.host_bytes && gpu_bytes <= limit.gpu_bytes;
  }
};

inline bool HasEnded(const v1::Job& job) { return job.state() > v1::Job::STATE_RUNNING; }

/// News for watchers, idle workers, the log and the metrics. The database holds the truth, so a
/// lost event costs only time. Plain bytes, because workers send it to the server.
struct Event {
  enum class Type {
    kCreated,
    /// `value` is the seconds that the job waited.
    kStageStarted,
    kProgress,
    /// `value` is the seconds that it took.
    kStageEnded,
    kRequeued,
    kSucceeded,
    kRefused,
    kFailed,
    kCancelled,
    kWorkerReady,
    kWorkerLost,
    /// `value` is the bytes in use on `gpu`.
    kGpuMemory,
    /// `value` is a PacsCount that rises by one.
    kPacsCount,
    /// A worker's sign of life.
    kPulse,
    /// Wakes the idle workers of all nodes.
    kWorkOffered,
  };

  static Event About(std::string_view job_id, Type type,
                     v1::Job::Stage stage = v1::Job::STAGE_UNSPECIFIED, double value = 0) {
    Event event{.type = type, .stage = stage, .value = value};
    job_id.copy(event.job_id.data(), event.job_id.size() - 1);
    return event;
  }

  Type type;
  v1::Job::Stage stage = v1::Job::STAGE_UNSPECIFIED;
  double value = 0;
  int gpu = 0;
  std::array<char, 33> job_id{};
};

/// Called after the change is committed, from any thread.
using EventSink = std::function<void(const Event&)>;

}  // namespace tomoseg
