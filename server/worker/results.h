#pragma once

#include <chrono>
#include <optional>

#include "engine/ops/grey_scale.h"
#include "engine/ops/label_census.h"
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

/// Writes `labels` as the output `role`, with the DICOM objects that are wanted and each label's
/// size in the report. `window` is for the picture of vertebrae.
LabelCensus WriteLabels(Task& task, const std::string& role, const VolumeView& labels,
                        GreyRange window = {});

/// The same from "labels" in the scratch folder, and the preview if it is wanted. That shows
/// `window`, or else the image's typical range.
void EncodeLabels(Task& task, std::optional<GreyRange> window = {});

}  // namespace tomoseg
