#pragma once

#include <chrono>
#include <map>
#include <optional>

#include "engine/ops/grey_scale.h"
#include "engine/ops/label_census.h"
#include "server/worker/task.h"

namespace tomoseg {

/// Returns what `method` does, and adds its time to the report's.
template <typename Method>
auto TimeEngine(Task& task, const Method& method) {
  const auto start = std::chrono::steady_clock::now();
  auto result = method();
  task.report.set_engine_seconds(
      task.report.engine_seconds() +
      std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  return result;
}

/// Leaves the result for EncodeLabels.
inline void SaveLabels(const Task& task, const Volume<Label>& labels) {
  task.scratch.SaveVolume("labels", labels.View());
}

/// Lists the result's labels in the report. The list may already hold estimates of their Dice, one
/// from each seeded volume, and each label then gets the mean of its own.
void DescribeLabels(Task& task, const std::map<Label, int64_t>& voxels_by_label,
                    const Geometry& geometry);

/// Writes `labels` as the output `role`, with the DICOM objects that are wanted and each label's
/// size in the report. `window` is for the picture of vertebrae.
LabelCensus WriteLabels(Task& task, const std::string& role, const VolumeView& labels,
                        GreyRange window = {});

/// The same from "labels" in the scratch folder, and the preview if it is wanted. That shows
/// `window`, or else the image's typical range.
void EncodeLabels(Task& task, std::optional<GreyRange> window = {});

}  // namespace tomoseg
