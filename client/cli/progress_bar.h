#pragma once

#include <chrono>
#include <optional>
#include <string>

#include "tomoseg/v1/job.pb.h"

namespace tomoseg {

/// One line on standard error that is redrawn in place, if that is a terminal.
class ProgressBar {
 public:
  ProgressBar();
  ProgressBar(const ProgressBar&) = delete;
  ~ProgressBar() { Clear(); }

  /// The time left is worked out from when the activity began.
  void Show(const std::string& activity, double fraction);
  void Show(const v1::Job& job);
  void Clear();
  /// Nothing is drawn or changed from now on.
  void Hide() { is_shown_ = false; }

 private:
  using Clock = std::chrono::steady_clock;

  void Draw(const std::string& activity, double fraction, std::optional<double> seconds_left);

  bool is_shown_;
  std::string activity_;
  Clock::time_point began_;
  Clock::time_point drawn_;
};

/// "queued", "segmenting", "succeeded" and so on.
std::string StatusOf(const v1::Job& job);

}  // namespace tomoseg
