#pragma once

// The figures of DICOM networking that the metrics show.

#include <cstdint>

#include "server/jobs/event.h"

namespace tomoseg {

enum class PacsCount {
  kInstanceStored,
  kInstanceResent,
  kInstanceIgnored,
  kInstanceRefused,
  kSeriesChosen,
  kSeriesIgnored,
  kCallerAccepted,
  kCallerRejected,
  kDeliverySucceeded,
  kDeliveryFailed,
};

/// The deliveries to one destination whose jobs have ended.
struct Backlog {
  int64_t pending = 0;
  int64_t failed = 0;
  /// Since the job of the oldest pending one ended.
  double delay_s = 0;
};

inline Event Counted(PacsCount count) {
  return {.type = Event::Type::kPacsCount, .value = static_cast<double>(count)};
}

}  // namespace tomoseg
