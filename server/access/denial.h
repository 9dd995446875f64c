#pragma once

#include <array>
#include <stdexcept>
#include <string>

namespace tomoseg {

/// A call that is turned away for who makes it, or for how much they already use.
class Denial : public std::runtime_error {
 public:
  enum class Cause {
    kUnauthenticated,
    kForbidden,
    kQuotaSize,
    kQuotaJobs,
    kQuotaStreams,
    kMaxStreams,
  };
  /// Of the causes, in metrics and the audit log.
  static constexpr std::array kNames = {"unauthenticated", "forbidden",     "quota_size",
                                        "quota_jobs",      "quota_streams", "max_streams"};

  Denial(Cause cause, const std::string& message) : std::runtime_error(message), cause_(cause) {}

  Cause cause() const { return cause_; }
  const char* name() const { return kNames[static_cast<int>(cause_)]; }

 private:
  Cause cause_;
};

}  // namespace tomoseg
