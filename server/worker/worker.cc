#include "server/worker/worker.h"

#include <fmt/format.h>

#include "base/error.h"
#include "engine/cpu/engine.h"
#include "gpu/devices.h"
#include "gpu/engine.h"
#include "server/jobs/errors.h"
#include "server/jobs/fleet.h"
#include "server/jobs/supervisor_link.h"
#include "server/store/disk.h"
#include "server/store/manifest.h"
#include "server/worker/cache.h"
#include "server/worker/dicom_inputs.h"
#include "server/worker/heartbeat.h"
#include "server/worker/kinds.h"
#include "server/worker/teams.h"

namespace tomoseg {
namespace {

namespace fs = std::filesystem;

/// Not all libraries say why a write has failed, so any fault is blamed on a disk with less room.
constexpr int64_t kFullDiskBytes = 1 << 20;

/// Asking a GPU also finds out whether it still works, even while it is idle.
Event PulseOf(const Seat& seat) {
  if (seat.lane != Lane::kCuda) return {Event::Type::kPulse};
  return {.type = Event::Type::kGpuMemory,
          .value = static_cast<double>(GpuMemoryUsedBytes(seat.gpu)),
          .gpu = seat.gpu};
}

}  // namespace

Worker::Worker(WorkerOptions options)
    : options_(std::move(options)),
      store_(options_.data_folder, Database::Durability::kRelaxed, options_.database),
      queue_(store_, options_.queue, TellSupervisor),
      invitations_(store_, TellSupervisor) {
  if (options_.seat.lane == Lane::kCpu) engine_ = MakeCpuEngine();
  if (options_.seat.lane == Lane::kCuda) engine_ = MakeCudaEngine(options_.seat.gpu);
}

void Worker::Run(const std::stop_token& stop) {
  StartPulse([seat = options_.seat] { return PulseOf(seat); });
  TellSupervisor({Event::Type::kWorkerReady});
  const std::stop_callback wake(stop, StopListening);
  while (!stop.stop_requested()) {
    if (std::optional<Lease> lease = queue_.Claim(options_.seat)) {
      Work(*lease);
    } else if (std::optional<Engagement> engagement = invitations_.Accept(options_.seat)) {
      Help(*engagement, stop);
    } else if (options_.seat.is_spare || !AwaitRing()) {
      return;
    }
  }
}

void Worker::Work(Lease& lease) {
  try {
    if (lease.stage != v1::Job::STAGE_DECODE && !MatchesManifest(lease.scratch, TOMOSEG_VERSION)) {
      return queue_.Restart(lease);
    }
    RunAndRecord(lease);
  } catch (const Cancelled&) {
    return;
  } catch (const Outgrown& outgrown) {
    queue_.Pass(lease, outgrown.need);
  } catch (const std::exception& exception) {
    HandleFailure(lease, exception);
  }
}

void Worker::Help(Engagement& engagement, const std::stop_token& stop) {
  using Clock = std::chrono::steady_clock;
  const Seat& seat = options_.seat;
  const Invitation& invitation = engagement.invitation;
  bool gave_way = false;
  Clock::time_point next_look;
  const Progress look_around([&](double /*fraction*/) {
    if (Clock::now() < next_look) return;
    next_look = Clock::now() + Heartbeat::kPeriod;
    gave_way = queue_.HasWorkFor(seat) || !invitations_.MayStay(invitation, seat);
    if (gave_way || stop.stop_requested()) throw Cancelled();
  });
  try {
    if (MatchesManifest(engagement.lease.scratch, TOMOSEG_VERSION)) {
      HelpingTeam team(invitations_, engagement, seat.worker);
      HelpWithSeeded(TaskOf(engagement.lease, look_around), *engine_, invitation.time_point, team);
    }
  } catch (const Cancelled&) {  // NOLINT(bugprone-empty-catch): all help ends this way.
  } catch (const std::exception& exception) {
    // Its files go when the job ends. A fault of the device ends this process through its pulse.
    if (invitations_.MayStay(invitation, seat)) {
      fmt::print(stderr, "cannot help with job {}: {}\n", engagement.lease.job_id,
                 ToError(exception).message());
    }
  }
  invitations_.Leave(invitation, seat, /*may_return=*/gave_way);
}

Task Worker::TaskOf(Lease& lease, Progress progress) {
  const Memory& limit = options_.seat.limit;
  return {.spec = lease.spec,
          .report = lease.report,
          .scratch = Scratch(lease.scratch),
          .capacity = {limit.host_bytes, limit.gpu_bytes, options_.queue.max_cache_bytes},
          .progress = std::move(progress),
          .parts = Parts(queue_, lease),
          .earlier_job = lease.earlier_job};
}

void Worker::RunAndRecord(Lease& lease) {
  std::optional<Heartbeat> heartbeat(std::in_place, [&](double progress) {
    try {
      return queue_.Renew(lease, progress);
    } catch (const std::exception&) {
      return true;  // The work itself will meet the same fault, and report it.
    }
  });
  Task task = TaskOf(lease, heartbeat->progress());
  task.gather_team = [&](int64_t time) -> std::unique_ptr<Team> {
    const std::optional<Invitation> invitation = invitations_.Issue(lease, time);
    if (!invitation) return std::make_unique<Team>();
    return std::make_unique<LeadingTeam>(invitations_, *invitation, lease);
  };
  if (lease.stage == v1::Job::STAGE_DECODE) PrepareDecoding(lease, task);
  // Before, so that a job that is refused can be found; and after, when its series is chosen.
  NoteStudy(lease, task);
  const std::optional<Lane> next = RunStage(lease.stage, task);
  NoteStudy(lease, task);

  // Other nodes go on after a crash of this one, whereas a single server begins its jobs again.
  const bool syncs = store_.database().IsShared();
  if (next) {
    const int64_t bytes = WriteManifest(lease.scratch, TOMOSEG_VERSION, syncs);
    heartbeat.reset();
    return queue_.Advance(lease, *next, task.need, bytes);
  }
  std::map<std::string, SealedFile> outputs;
  for (const auto& [role, path] : task.outputs) outputs[role] = SealedFile::From(path);
  const fs::path cache = task.capacity.cache_bytes > 0 ? lease.scratch / kCacheFolder : "";
  if (syncs && fs::exists(cache)) SyncFiles(cache);
  heartbeat.reset();
  queue_.Succeed(lease, outputs, cache);
}

void Worker::PrepareDecoding(const Lease& lease, Task& task) {
  fs::create_directories(lease.scratch);
  for (const fs::path& folder : fs::directory_iterator(lease.scratch.parent_path())) {
    std::error_code in_use;
    if (std::strtoll(folder.filename().c_str(), nullptr, 10) < lease.fence)
      fs::remove_all(folder, in_use);
  }
  if (!lease.earlier_job.empty()) {
    store_.caches().Borrow(lease.earlier_job, lease.scratch / kEarlierCacheFolder);
  }
  for (const v1::Input& input : lease.spec.inputs()) {
    task.inputs[input.role()].push_back(
        {input.name(), store_.blobs().Path(lease.owner, input.digest())});
  }
}

void Worker::HandleFailure(const Lease& lease, const std::exception& exception) {
  const v1::Error error = ToError(exception);
  if (IsFullDisk(exception) ||
      (!IsRefusal(error) && Disk{options_.data_folder}.FreeBytes() < kFullDiskBytes)) {
    std::error_code ignored;
    fs::remove_all(lease.scratch, ignored);  // First, since the database may need the room.
    return queue_.Delay(lease, ToError(std::system_error(ENOSPC, std::generic_category())));
  }
  if (IsRefusal(error)) return queue_.Fail(lease, error);
  // After a CUDA fault a process can never use CUDA again, so any fault ends it.
  queue_.Abandon(options_.seat.worker, error.message());
  throw std::runtime_error(fmt::format("job {}: {}", lease.job_id, error.message()));
}

void Worker::NoteStudy(const Lease& lease, const Task& task) {
  if (lease.stage != v1::Job::STAGE_DECODE) return;
  if (const std::optional<v1::Study> study = StudyOfImage(task)) queue_.NoteStudy(lease, *study);
}

std::optional<Lane> Worker::RunStage(v1::Job::Stage stage, Task& task) {
  const Segmentation* segmentation = nullptr;
  if (stage != v1::Job::STAGE_SEGMENT) task.PlanFor(Fleet(store_.database()).Crews());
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
    task.report.set_device(NameOf(options_.seat.lane));
    task.report.set_hardware(engine_->Hardware());
    segmentation->segment(task, *engine_);
    return Lane::kFiles;
  }
  segmentation->encode(task);
  return std::nullopt;
}

}  // namespace tomoseg
