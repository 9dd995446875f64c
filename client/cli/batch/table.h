#pragma once

#include <span>
#include <string>

#include "client/cli/batch/list.h"

namespace tomoseg {

/// What became of a row.
struct Outcome {
  enum class Kind { kNotRun, kDone, kSkipped, kRefused, kFailed };

  Kind kind = Kind::kNotRun;
  std::string message;
  /// If it was done, now or earlier.
  v1::Report report;
};

const char* NameOf(Outcome::Kind kind);

/// The CSV of outcomes and volumes: a line for each label of each row, or one if it has none.
std::string TableOf(const BatchList& list, std::span<const Outcome> outcomes);

}  // namespace tomoseg
