#include "server/worker/worker.h"

#include <fmt/format.h>
#include <poll.h>
#include <sys/socket.h>

#include "base/error.h"
#include "engine/cpu/engine.h"
#include "gpu/devices.h"
#include "gpu/engine.h"
#include "server/jobs/errors.h"
#include "server/worker/cache.h"
#include "server/worker/dicom_inputs.h"
#include "server/worker/heartbeat.h"
#include "server/worker/kinds.h"

namespace tomoseg {
namespace {

void Tell(const Event& event) { send(kLinkDescriptor, &event, sizeof(event), MSG_NOSIGNAL); }

/// Waits for the supervisor to ring, or a while. False if it has gone.
bool AwaitWork() {
  pollfd wait{kLinkDescriptor, POLLIN};
  poll(&wait, 1, 2000);
  char ring = 0;
  while (recv(kLinkDescriptor, &ring, 1, MSG_DONTWAIT) > 0) {
  }
  return (wait.revents & (POLLHUP | POLLERR | POLLNVAL)) == 0;
}

}  // namespace

Worker::Worker(WorkerOptions options)
    : options_(std::move(options)),
      store_(options_.data_folder, Database::Durability::kRelaxed),
      queue_(store_, {.max_cache_bytes = options_.capacity.cache_bytes}, Tell) {
  if (options_.lane == Lane::kCpu) engine_ = MakeCpuEngine();
  if (options_.lane == Lane::kCuda) engine_ = MakeCudaEngine(options_.gpu);
}

void Worker::Run() {
  ReportGpuMemory();
  Tell({Event::Type::kWorkerReady});
  do {
    while (std::optional<Lease> lease = queue_.Claim(options_.lane, options_.name)) Work(*lease);
    ReportGpuMemory();
  } while (AwaitWork());
}

void Worker::ReportGpuMemory() const {
  if (options_.lane != Lane::kCuda) return;
  Tell({.type = Event::Type::kGpuMemory,
        .value = static_cast<double>(GpuMemoryUsedBytes(options_.gpu)),
        .gpu = options_.gpu});
}

void Worker::Work(Lease& lease) {
  try {
    const std::filesystem::path folder = store_.scratch() / lease.job_id;
    std::optional<Lane> next;
    std::map<std::string, SealedFile> outputs;
    {
      Heartbeat heartbeat([&](double progress) {
        try {
          ReportGpuMemory();
          return queue_.Renew(lease, progress);
        } catch (const std::exception&) {
          return true;  // The work itself will meet the same fault, and report it.
        }
      });
      Task task{lease.spec,           lease.report,      {},
                Scratch(folder),      options_.capacity, heartbeat.progress(),
                Parts(queue_, lease), lease.earlier_job};
      if (lease.stage == v1::Job::STAGE_DECODE) {
        store_.RemoveScratch(lease.job_id);
        std::filesystem::create_directory(folder);
        if (!lease.earlier_job.empty()) {
          store_.caches().Borrow(lease.earlier_job, folder / kEarlierCacheFolder);
        }
        for (const v1::Input& input : lease.spec.inputs()) {
          task.inputs[input.role()].push_back(
              {input.name(), store_.blobs().Path(lease.owner, input.digest())});
        }
      }
      // Before, so that a job that is refused can be found; and after, when its series is chosen.
      NoteStudy(lease, task);
      next = RunStage(lease.stage, task);
      NoteStudy(lease, task);
      for (const auto& [role, path] : task.outputs) outputs[role] = SealedFile::From(path);
    }
    const auto cache = options_.capacity.cache_bytes > 0 ? folder / kCacheFolder : "";
    next ? queue_.Advance(lease, *next) : queue_.Succeed(lease, outputs, cache);
  } catch (const Cancelled&) {
    return;
  } catch (const std::exception& exception) {
    const v1::Error error = ToError(exception);
    queue_.Fail(lease, error);
    if (IsRefusal(error)) return;
    // After a CUDA fault a process can never use CUDA again, so any fault ends it.
    throw std::runtime_error(fmt::format("job {}: {}", lease.job_id, error.message()));
  }
}

void Worker::NoteStudy(const Lease& lease, const Task& task) {
  if (lease.stage != v1::Job::STAGE_DECODE) return;
  if (const std::optional<v1::Study> study = StudyOfImage(task)) queue_.NoteStudy(lease, *study);
}

std::optional<Lane> Worker::RunStage(v1::Job::Stage stage, Task& task) {
  const Segmentation* segmentation = nullptr;
  if (stage == v1::Job::STAGE_DECODE) task.report.set_device(NameOf(Lane::kCpu));
  switch (task.spec.kind_case()) {
    case v1::JobSpec::kSeeded:
      segmentation = &kSeeded;
      break;
    case v1::JobSpec::kRefine:
      segmentation = &kRefine;
      break;
    case v1::JobSpec::kTrack:
      segmentation = &kTrack;
      break;
    case v1::JobSpec::kVertebrae:
      segmentation = &kVertebrae;
      break;
    case v1::JobSpec::kInspect:
      Inspect(task);
      return std::nullopt;
    case v1::JobSpec::kConvert:
      Convert(task);
      return std::nullopt;
    case v1::JobSpec::kExample:
      MakeExample(task);
      return std::nullopt;
    case v1::JobSpec::kCorrect:  // It became a seeded job when it was accepted.
    case v1::JobSpec::KIND_NOT_SET:
      throw Refusal("the job is of a kind that this server does not know");
  }

  if (stage == v1::Job::STAGE_DECODE) {
    const Lane lane = segmentation->decode(task);
    if (lane == Lane::kCpu && task.spec.device() == v1::DEVICE_AUTO &&
        task.capacity.gpu_bytes > 0) {
      task.Note("the job does not fit the GPU's memory and ran on the CPU");
    }
    return lane;
  }
  if (stage == v1::Job::STAGE_SEGMENT) {
    task.report.set_device(NameOf(options_.lane));
    task.report.set_hardware(engine_->Hardware());
    segmentation->segment(task, *engine_);
    return Lane::kFiles;
  }
  segmentation->encode(task);
  return std::nullopt;
}

}  // namespace tomoseg
