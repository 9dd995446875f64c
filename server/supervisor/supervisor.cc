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
#include <set>

#include "base/process.h"

namespace tomoseg {
namespace {

using std::chrono_literals::operator""ms;

/// After this many in a row, a lane without workers is taken for broken.
constexpr int kMaxFailedStarts = 4;

std::string DescribeExit(int status) {
  if (!WIFSIGNALED(status)) return fmt::format("it exited with status {}", WEXITSTATUS(status));
  const int number = WTERMSIG(status);
  return fmt::format("it was killed by signal {} (SIG{}){}", number, sigabbrev_np(number),
                     number == SIGKILL ? ", perhaps for lack of memory" : "");
}

/// Runs one round of supervision, which may fail for want of the database.
void Try(const std::function<void()>& round) {
  try {
    round();
  } catch (const std::exception& error) {
    spdlog::error("supervising the workers: {}", error.what());
  }
}

}  // namespace

Supervisor::Supervisor(Queue& queue, WorkerPlan plan, EventSink sink)
    : queue_(queue),
      plan_(std::move(plan)),
      sink_(std::move(sink)),
      wake_(static_cast<int>(CheckErrno(eventfd(0, EFD_CLOEXEC), "cannot make an eventfd"))) {
  for (const Seat& seat : plan_.seats) slots_.push_back({seat});
}

void Supervisor::Start() {
  thread_ = std::jthread([this](const std::stop_token& stop) { Supervise(stop); });
}

void Supervisor::Stop() {
  thread_.request_stop();
  eventfd_write(wake_.descriptor(), 1);
  if (thread_.joinable()) thread_.join();
}

void Supervisor::Ring() {
  const std::scoped_lock lock(mutex_);
  for (const Slot& slot : slots_) {
    // A worker whose socket is full has been rung already.
    if (slot.ready) send(slot.link.descriptor(), "", 1, MSG_DONTWAIT | MSG_NOSIGNAL);
  }
}

void Supervisor::StartSpares(const std::function<bool(const Seat&)>& has_work) {
  std::set<std::pair<Lane, int>> devices;
  for (size_t i = 0; i < slots_.size(); ++i) {
    const Seat& seat = plan_.seats[i];
    std::unique_lock lock(mutex_);
    // One that runs a job is passed over; one that is starting is enough for its device.
    if (!seat.is_spare || slots_[i].ready) continue;
    if (!devices.emplace(seat.lane, seat.gpu).second || slots_[i].is_wanted) continue;
    lock.unlock();
    if (!has_work(seat)) continue;
    lock.lock();
    slots_[i].is_wanted = true;
    eventfd_write(wake_.descriptor(), 1);
  }
}

std::vector<Crew> Supervisor::Crews() {
  std::vector<Crew> crews;
  for (const Lane lane : kLanes) {
    const auto seat = std::ranges::find(plan_.seats, lane, &Seat::lane);
    if (seat != plan_.seats.end()) crews.push_back({lane, seat->limit, ReadyWorkers(lane)});
  }
  return crews;
}

int Supervisor::ReadyWorkers(Lane lane) {
  const std::scoped_lock lock(mutex_);
  return std::ranges::count_if(slots_, [&](const Slot& slot) {
    return slot.seat.lane == lane && !slot.seat.is_spare && slot.ready;
  });
}

bool Supervisor::IsHealthy() {
  const std::vector<Crew> crews = Crews();
  return std::ranges::all_of(crews, [&](const Crew& crew) {
    return crew.ready > 0 || (crew.lane == Lane::kPacs && crews.size() > 1);
  });
}

bool Supervisor::IsBroken() {
  if (IsHealthy()) return false;
  const std::scoped_lock lock(mutex_);
  return std::ranges::any_of(slots_, [](const Slot& slot) {
    return !slot.seat.is_spare && slot.failed_starts >= kMaxFailedStarts;
  });
}

// Workers are launched from this thread alone, because the kernel kills them when the thread that
// launched them ends.
void Supervisor::Supervise(const std::stop_token& stop) {
  while (!stop.stop_requested()) {
    Try([&] { LaunchMissing(); });
    Try([&] { Attend(); });
  }
  Drain();
}

void Supervisor::Drain() {
  is_draining_ = true;
  const auto signal_all = [&](int number) {
    for (const Slot& slot : slots_) {
      if (slot.pid != 0) kill(slot.pid, slot.ready ? number : SIGKILL);
    }
  };
  const auto any_lives = [&] {
    return std::ranges::any_of(slots_, [](const Slot& slot) { return slot.pid != 0; });
  };
  const auto deadline = Clock::now() + std::chrono::duration<double>(plan_.drain_s);
  if (plan_.drain_s > 0) signal_all(SIGTERM);
  while (any_lives() && Clock::now() < deadline) Try([&] { Attend(); });
  signal_all(SIGKILL);
  while (any_lives()) Try([&] { Attend(); });
}

void Supervisor::LaunchMissing() {
  for (Slot& slot : slots_) {
    std::unique_lock lock(mutex_);
    const bool is_needed = !slot.seat.is_spare || slot.is_wanted;
    lock.unlock();
    if (is_needed && slot.pid == 0 && Clock::now() >= slot.start_at) Launch(slot);
  }
}

void Supervisor::Attend() {
  std::vector<pollfd> waits;
  waits.reserve(slots_.size() + 1);
  for (const Slot& slot : slots_) waits.push_back({slot.link.descriptor(), POLLIN});
  waits.push_back({wake_.descriptor(), POLLIN});
  poll(waits.data(), waits.size(), 200);
  if (eventfd_t count = 0; waits.back().revents != 0) eventfd_read(wake_.descriptor(), &count);
  for (size_t i = 0; i < slots_.size(); ++i) {
    if (waits[i].revents != 0) Receive(slots_[i]);
  }
  if (Clock::now() >= next_second_) {
    next_second_ = Clock::now() + 1000ms;
    KillStalled();
  }
}

Command Supervisor::CommandOf(const Seat& seat) const {
  Command command = seat.lane == Lane::kPacs ? plan_.gateway : plan_.worker;
  const auto add = [&](const char* option, const auto& value) {
    command.arguments.push_back(fmt::format("--{}={}", option, value));
  };
  add("name", seat.worker);
  add("data", plan_.data_folder.string());
  add("lease-seconds", plan_.lease_s);
  if (seat.lane == Lane::kPacs) return command;
  add("lane", NameOf(seat.lane));
  add("node", seat.node);
  add("gpu", seat.gpu);
  add("host-bytes", seat.limit.host_bytes);
  add("gpu-bytes", seat.limit.gpu_bytes);
  add("node-bytes", seat.node_bytes);
  add("spare", seat.is_spare);
  return command;
}

void Supervisor::Launch(Slot& slot) {
  try {
    std::array<int, 2> ends{};
    CheckErrno(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()),
               "cannot make a socket pair");
    File ours(ends[0]);
    const File theirs(ends[1]);
    slot.seat.worker = RandomId();
    Command command = CommandOf(slot.seat);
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
  ssize_t size = recv(slot.link.descriptor(), &event, sizeof(event), 0);
  // A worker that ends with a ring unread resets the link, ahead of its last events.
  if (size < 0 && errno == ECONNRESET) {
    size = recv(slot.link.descriptor(), &event, sizeof(event), 0);
  }
  if (size != sizeof(event)) return Bury(slot);
  slot.silent_seconds = 0;
  if (event.type == Event::Type::kStageEnded) slot.losses = 0;
  if (event.type == Event::Type::kWorkerReady) {
    const std::scoped_lock lock(mutex_);
    slot.ready = true;
    slot.failed_starts = 0;
  }
  if (event.type != Event::Type::kPulse) sink_(event);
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
    slot.is_wanted = false;
    slot.link = {};
  }
  if (is_draining_ || (slot.seat.is_spare && status == 0)) return queue_.HandBack(slot.seat.worker);
  spdlog::warn("lost a {} worker: {}", NameOf(slot.seat.lane), cause);
  sink_({Event::Type::kWorkerLost});
  if (!was_ready) return NoteFailedStart(slot, cause);
  if (status == 0 || (WIFSIGNALED(status) && WTERMSIG(status) == SIGTERM)) {
    return queue_.HandBack(slot.seat.worker);
  }
  // A faulty device would go through the queue faster than the sound ones. A lost files worker is
  // more often its input's doing.
  if (slot.seat.lane == Lane::kCpu || slot.seat.lane == Lane::kCuda) {
    slot.start_at = Clock::now() + 100ms * ((1 << std::min(slot.losses++, 8)) - 1);
  }
  queue_.Abandon(slot.seat.worker, cause);
}

void Supervisor::NoteFailedStart(Slot& slot, const std::string& cause) {
  {
    const std::scoped_lock lock(mutex_);
    slot.start_at = Clock::now() + 100ms * (1 << std::min(++slot.failed_starts, 6));
  }
  const Lane lane = slot.seat.lane;
  if (slot.failed_starts < kMaxFailedStarts || ReadyWorkers(lane) > 0) return;
  const std::string message = fmt::format("no {} worker starts: {}", NameOf(lane), cause);
  spdlog::error(message);
  if (plan_.is_alone) queue_.FailWaiting(lane, message);
}

void Supervisor::KillStalled() {
  for (Slot& slot : slots_) {
    if (!slot.ready || ++slot.silent_seconds <= plan_.lease_s) continue;
    slot.kill_reason = "it stopped responding";
    kill(slot.pid, SIGKILL);
  }
}

}  // namespace tomoseg
