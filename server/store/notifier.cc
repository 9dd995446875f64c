#include "server/store/notifier.h"

#include <fmt/format.h>
#include <poll.h>
#include <sys/eventfd.h>

#include <array>

#include "base/sleep.h"
#include "server/store/postgres.h"

namespace tomoseg {
namespace {

constexpr std::chrono::milliseconds kPauseBetweenTries(500);
/// After this long without traffic, a statement finds out whether the connection is still there.
constexpr int kQuietMs = 10'000;

}  // namespace

Notifier::Notifier(std::string url, std::function<void(const std::string&)> receive)
    : url_(std::move(url)),
      receive_(std::move(receive)),
      wake_(static_cast<int>(
          CheckErrno(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "cannot make an eventfd"))),
      thread_([this](const std::stop_token& stop) {
        do {
          try {
            Converse(stop);
          } catch (const std::exception&) {
            TakeUnsent();  // The others look by themselves every few seconds.
          }
        } while (SleepUnlessStopped(stop, kPauseBetweenTries));
      }) {}

Notifier::~Notifier() {
  thread_.request_stop();
  eventfd_write(wake_.descriptor(), 1);
}

void Notifier::Send(std::string message) {
  const std::scoped_lock lock(mutex_);
  unsent_.insert(std::move(message));
  eventfd_write(wake_.descriptor(), 1);
}

std::set<std::string> Notifier::TakeUnsent() {
  const std::scoped_lock lock(mutex_);
  eventfd_t count = 0;
  eventfd_read(wake_.descriptor(), &count);
  return std::exchange(unsent_, {});
}

void Notifier::Converse(const std::stop_token& stop) {
  Postgres connection(url_);
  connection.Query("LISTEN tomoseg", {});
  for (bool is_last = false; !is_last;) {
    for (const std::string& message : connection.TakeNotifications()) receive_(message);
    std::array<pollfd, 2> waits = {{{connection.socket(), POLLIN}, {wake_.descriptor(), POLLIN}}};
    const bool is_quiet = !stop.stop_requested() && poll(waits.data(), waits.size(), kQuietMs) == 0;
    is_last = stop.stop_requested();
    if (const std::set<std::string> messages = TakeUnsent(); is_quiet || !messages.empty()) {
      const Value lines = fmt::to_string(fmt::join(messages, "\n"));
      connection.Query(
          R"(SELECT pg_notify('tomoseg', line) FROM unnest(string_to_array(?1, E'\n')) AS line)",
          {&lines, 1});
    }
  }
}

}  // namespace tomoseg
