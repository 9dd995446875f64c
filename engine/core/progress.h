#pragma once

#include <exception>
#include <functional>
#include <utility>

namespace tomoseg {

/// Thrown out of a method whose caller no longer wants the result.
struct Cancelled : std::exception {
  const char* what() const noexcept override { return "cancelled"; }
};

/// Where a method says how far it is. Methods report several times a second, from the calling
/// thread; the listener stops one by throwing Cancelled.
class Progress {
 public:
  using Listener = std::function<void(double fraction)>;

  Progress() = default;
  explicit Progress(Listener listener) : listener_(std::move(listener)) {}

  void Report(double fraction) const {
    if (listener_) listener_(fraction);
  }

  /// The progress of a step that spans `from` to `to` of this one.
  Progress Part(double from, double to) const {
    return Progress([whole = *this, from, to](double f) { whole.Report(from + f * (to - from)); });
  }

 private:
  Listener listener_;
};

}  // namespace tomoseg
