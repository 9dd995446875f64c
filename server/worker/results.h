#pragma once

#include <chrono>

#include "engine/core/volume.h"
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

/// Writes the output "labels", the preview if it is wanted, and each label's size to the report.
void EncodeLabels(Task& task, const VolumeView& image, const VolumeView& labels);

}  // namespace tomoseg
