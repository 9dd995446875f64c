#include "server/supervisor/keeper.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <cmath>

#include "base/sleep.h"

namespace tomoseg {

using std::chrono::milliseconds;

Keeper::Keeper(Database& database, Queue& queue, Supervisor& supervisor, KeeperOptions options,
               std::function<void()> after_round)
    : fleet_(database),
      queue_(queue),
      supervisor_(supervisor),
      options_(std::move(options)),
      lease_(milliseconds(std::llround(1000 * options_.lease_s))),
      after_round_(std::move(after_round)) {}

void Keeper::Start() {
  thread_ = std::jthread([this](const std::stop_token& stop) { Run(stop); });
}

bool Keeper::ReachesDatabase() const {
  constexpr std::chrono::seconds kPatience(8);  // Longer than a stalled writer can hold us up.
  return !has_failed_ && Clock::now() - last_contact_.load() < kPatience;
}

void Keeper::Run(const std::stop_token& stop) {
  const auto period = std::min(milliseconds(1000), duration_cast<milliseconds>(lease_ / 6));
  for (bool goes_on = true; goes_on;) {
    goes_on = SleepUnlessStopped(stop, period);
    try {
      goes_on ? Round() : Report();
    } catch (const std::exception& error) {
      if (!has_failed_.exchange(true)) spdlog::error("{}", error.what());
    }
    if (goes_on) after_round_();
  }
}

void Keeper::Report() {
  std::vector<Crew> crews = supervisor_.Crews();
  if (!crews.empty()) {
    fleet_.Report(options_.node, options_.pool, crews, has_retired_ ? 0 : options_.lease_s);
  }
  reported_ = std::move(crews);
  next_report_ = Clock::now() + lease_ / 6;
}

void Keeper::Round() {
  if (Clock::now() >= next_report_ ||
      !std::ranges::equal(supervisor_.Crews(), reported_, {}, &Crew::ready, &Crew::ready)) {
    Report();
    fleet_.Prune();
    queue_.RestartStranded();
  }
  supervisor_.StartSpares([&](const Seat& seat) { return queue_.HasWorkFor(seat); });
  const bool has_expired = queue_.HasExpiredLeases();
  NoteContact();
  // Leases also run out when it is the database that is away, or held up by a stalled writer. So a
  // worker is given up only once it has had a whole lease's time to renew.
  if (has_expired && Clock::now() - steady_since_ >= lease_) queue_.AbandonExpired();
}

void Keeper::NoteContact() {
  const Clock::time_point now = Clock::now();
  const bool had_failed = has_failed_.exchange(false);
  if (had_failed) spdlog::info("the database is back");
  if (now - last_contact_.exchange(now) > lease_ / 2 || had_failed) steady_since_ = now;
}

}  // namespace tomoseg
