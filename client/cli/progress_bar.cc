#include "client/cli/progress_bar.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>

namespace tomoseg {

ProgressBar::ProgressBar() : is_shown_(isatty(STDERR_FILENO) != 0) {}

void ProgressBar::Show(const std::string& activity, double fraction) {
  std::optional<double> seconds_left;
  if (activity == activity_ && fraction > 0) {
    const std::chrono::duration<double> spent = Clock::now() - began_;
    seconds_left = spent.count() * (1 - fraction) / fraction;
  }
  Draw(activity, fraction, seconds_left);
}

void ProgressBar::Show(const v1::Job& job) {
  Draw(StatusOf(job), job.progress(),
       job.has_seconds_left() ? std::optional(job.seconds_left()) : std::nullopt);
}

void ProgressBar::Draw(const std::string& activity, double fraction,
                       std::optional<double> seconds_left) {
  constexpr int kWidth = 30;
  const Clock::time_point now = Clock::now();
  if (!is_shown_ || (activity == activity_ && now - drawn_ < std::chrono::milliseconds(100))) {
    return;
  }
  if (activity != activity_) began_ = now;
  activity_ = activity;
  drawn_ = now;
  fraction = std::clamp(fraction, 0.0, 1.0);
  const auto seconds = std::llround(std::ceil(seconds_left.value_or(0)));
  fmt::print(stderr, "\r{:<12} [{:<{}}] {:3.0f}%{}\x1b[K", activity,
             std::string(static_cast<size_t>(fraction * kWidth), '#'), kWidth, 100 * fraction,
             seconds_left ? fmt::format("  {}:{:02} left", seconds / 60, seconds % 60) : "");
}

void ProgressBar::Clear() {
  if (activity_.empty()) return;
  std::fputs("\r\x1b[K", stderr);
  activity_.clear();
}

std::string StatusOf(const v1::Job& job) {
  switch (job.state()) {
    case v1::Job::STATE_RUNNING:
      return job.stage() == v1::Job::STAGE_FETCH     ? "fetching"
             : job.stage() == v1::Job::STAGE_DECODE  ? "reading"
             : job.stage() == v1::Job::STAGE_SEGMENT ? "segmenting"
                                                     : "writing";
    case v1::Job::STATE_SUCCEEDED:
      return "succeeded";
    case v1::Job::STATE_FAILED:
      return "failed";
    case v1::Job::STATE_CANCELLED:
      return "cancelled";
    default:
      return "queued";
  }
}

}  // namespace tomoseg
