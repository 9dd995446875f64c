#include "server/supervisor/supervisor.h"

#include <fmt/format.h>
#include <poll.h>
#include <spdlog/spdlog.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstring>

#include "base/process.h"

namespace tomoseg {
namespace {

using std::chrono_literals::operator""ms;

/// After this many in a row, the lane's jobs fail instead of waiting for ever.
constexpr int kMaxFailedStarts = 4;

std::string DescribeExit(int status) {
  if (!WIFSIGNALED(status)) return fmt::format("it exited with status {}", WEXITSTATUS(status));
  const int number = WTERMSIG(status);
  return fmt::format("it was killed by signal {} (SIG{}){}", number, sigabbrev_np(number),
                     number == SIGKILL ? ", perhaps for lack of memory" : "");
}

}  // namespace

Supervisor::Supervisor(Queue& queue, WorkerPlan plan, EventSink sink)
    : queue_(queue),
      plan_(std::move(plan)),
      sink_(std::move(sink)),
      wake_(static_cast<int>(CheckErrno(eventfd(0, EFD_CLOEXEC), "cannot make an eventfd"))) {
  for (int i = 0; i < plan_.file_workers; ++i) slots_.push_back({Lane::kFiles});
  slots_.push_back({Lane::kCpu});
  for (int gpu = 0; gpu < plan_.gpus; ++gpu) slots_.push_back({Lane::kCuda, gpu});
  if (plan_.gateway) slots_.push_back({Lane::kPacs});
}

Supervisor::~Supervisor() {
  thread_.request_stop();
  eventfd_write(wake_.descriptor(), 1);
}

void Supervisor::Start() {
  thread_ = std::jthread([this](const std::stop_token& stop) { Supervise(stop); });
}

void Supervisor::Ring() {
  const std::scoped_lock lock(mutex_);
  // A worker whose socket is full has been rung already.
  for (const Slot& slot : slots_) send(slot.link.descriptor(), "", 1, MSG_DONTWAIT | MSG_NOSIGNAL);
}

int Supervisor::ReadyWorkers(Lane lane) {
  const std::scoped_lock lock(mutex_);
  return std::ranges::count_if(slots_,
                               [&](const Slot& slot) { return slot.lane == lane && slot.ready; });
}

bool Supervisor::IsHealthy() {
  return std::ranges::all_of(slots_, [&](const Slot& slot) {
    return slot.lane == Lane::kPacs || ReadyWorkers(slot.lane) > 0;
  });
}

// Workers are launched from this thread alone, because the kernel kills them when the thread that
// launched them ends.
void Supervisor::Supervise(const std::stop_token& stop) {
  while (!stop.stop_requested()) {
    try {
      Attend();
    } catch (const std::exception& error) {
      spdlog::error("supervising the workers: {}", error.what());
      std::this_thread::sleep_for(500ms);
    }
  }
  for (const Slot& slot : slots_) {
    if (slot.pid != 0) kill(slot.pid, SIGKILL);
  }
  for (const Slot& slot : slots_) {
    if (slot.pid != 0) waitpid(slot.pid, nullptr, 0);
  }
}

void Supervisor::Attend() {
  std::vector<pollfd> waits;
  for (Slot& slot : slots_) {
    if (slot.pid == 0 && Clock::now() >= slot.start_at) Launch(slot);
    waits.push_back({slot.link.descriptor(), POLLIN});
  }
  waits.push_back({wake_.descriptor(), POLLIN});
  poll(waits.data(), waits.size(), 200);
  for (size_t i = 0; i < slots_.size(); ++i) {
    if (waits[i].revents != 0) Receive(slots_[i]);
  }
  if (Clock::now() >= next_lease_check_) {
    next_lease_check_ = Clock::now() + 1000ms;
    KillStalled();
  }
}

Command Supervisor::CommandOf(const Slot& slot) const {
  if (slot.lane == Lane::kPacs) return *plan_.gateway;
  return {{SiblingProgram("tomoseg-worker"), fmt::format("--lane={}", NameOf(slot.lane)),
           fmt::format("--gpu={}", slot.gpu),
           fmt::format("--host-bytes={}", plan_.capacity.host_bytes),
           fmt::format("--gpu-bytes={}", plan_.capacity.gpu_bytes),
           fmt::format("--cache-bytes={}", plan_.capacity.cache_bytes)}};
}

void Supervisor::Launch(Slot& slot) {
  try {
    std::array<int, 2> ends{};
    CheckErrno(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()),
               "cannot make a socket pair");
    File ours(ends[0]);
    const File theirs(ends[1]);
    slot.name = RandomId();
    Command command = CommandOf(slot);
    command.arguments.push_back("--name=" + slot.name);
    command.arguments.push_back("--data=" + plan_.data_folder.string());
    command.descriptors[kLinkDescriptor] = theirs.descriptor();
    slot.pid = Spawn(command.arguments, command.descriptors);
    const std::scoped_lock lock(mutex_);
    slot.link = std::move(ours);
  } catch (const std::system_error& error) {
    NoteFailedStart(slot, error.what());
  }
}

void Supervisor::Receive(Slot& slot) {
  Event event{};
  if (recv(slot.link.descriptor(), &event, sizeof(event), 0) != sizeof(event)) return Bury(slot);
  if (event.type == Event::Type::kWorkerReady) {
    const std::scoped_lock lock(mutex_);
    slot.ready = true;
    slot.failed_starts = 0;
  }
  sink_(event);
}

void Supervisor::Bury(Slot& slot) {
  int status = 0;
  waitpid(std::exchange(slot.pid, 0), &status, 0);
  std::string cause = std::exchange(slot.kill_reason, {});
  if (cause.empty()) cause = DescribeExit(status);
  bool was_ready = false;
  {
    const std::scoped_lock lock(mutex_);
    was_ready = std::exchange(slot.ready, false);
    slot.link = {};
  }
  spdlog::warn("lost a {} worker: {}", NameOf(slot.lane), cause);
  sink_({Event::Type::kWorkerLost});
  if (!was_ready) return NoteFailedStart(slot, cause);
  queue_.Abandon(slot.name, cause);
}

void Supervisor::NoteFailedStart(Slot& slot, const std::string& cause) {
  slot.start_at = Clock::now() + 100ms * (1 << std::min(++slot.failed_starts, 6));
  if (slot.failed_starts >= kMaxFailedStarts && ReadyWorkers(slot.lane) == 0) {
    const std::string message = fmt::format("no {} worker starts: {}", NameOf(slot.lane), cause);
    spdlog::error(message);
    queue_.FailWaiting(slot.lane, message);
  }
}

void Supervisor::KillStalled() {
  for (const std::string& name : queue_.WorkersPastTheirLease()) {
    const auto slot = std::ranges::find(slots_, name, &Slot::name);
    if (slot == slots_.end() || slot->pid == 0) {
      queue_.Abandon(name, "it is gone");  // The database failed us when it was buried.
    } else {
      slot->kill_reason = "it stopped responding";
      kill(slot->pid, SIGKILL);
    }
  }
}

}  // namespace tomoseg
