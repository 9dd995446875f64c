#pragma once

#include <atomic>
#include <chrono>
#include <cstdlib>
#include <functional>
#include <thread>

#include "base/sleep.h"
#include "engine/core/progress.h"

namespace tomoseg {

/// Keeps a lease alive from a thread of its own, and stops the work when the lease ends: through
/// its next report of progress or, if that is slow to come, by ending the process.
class Heartbeat {
 public:
  static constexpr std::chrono::milliseconds kPeriod{150};

  /// `renew(progress)` returns false once the lease has ended.
  explicit Heartbeat(std::function<bool(double)> renew)
      : thread_([this, renew = std::move(renew)](const std::stop_token& stop) {
          while (SleepUnlessStopped(stop, kPeriod)) {
            if (renew(fraction_)) continue;
            cancelled_ = true;
            if (SleepUnlessStopped(stop, kGrace)) std::_Exit(EXIT_SUCCESS);
          }
        }) {}

  Progress progress() {
    return Progress([this](double fraction) {
      if (cancelled_) throw Cancelled();
      fraction_ = fraction;
    });
  }

 private:
  static constexpr std::chrono::milliseconds kGrace{500};

  std::atomic<double> fraction_ = 0;
  std::atomic<bool> cancelled_ = false;
  std::jthread thread_;
};

}  // namespace tomoseg
