#pragma once

#include <chrono>
#include <optional>

#include "engine/ops/grey_scale.h"
#include "server/worker/task.h"

namespace tomoseg {

/// Returns what `method` does, and puts its time in the report.
template <typename Method>
auto TimeEngine(Task& task, const Method& method) {
  const auto start = std::chrono::steady_clock::now();
  auto result = method();
  task.report.set_engine_seconds(
      std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  return result;
}

/// From "labels" in the scratch folder, writes the output of that name, each label's size in the
/// report, and the preview if it is wanted. That shows `window`, or else the image's typical range.
void EncodeLabels(Task& task, std::optional<GreyRange> window = {});

}  // namespace tomoseg
