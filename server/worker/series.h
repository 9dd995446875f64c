#pragma once

// Jobs that work through a 4D image one time point at a time, so that their memory does not grow
// with its length. Each finished time point becomes a part of the job: clients can fetch it at
// once, the next is tracked from it, and a job that runs again goes on from there.

#include <filesystem>
#include <functional>
#include <optional>
#include <vector>

#include "engine/methods/engine.h"
#include "server/worker/label_settings.h"

namespace tomoseg {

/// Steps from `first` to `last`, which are all tracked from the one at `start`.
struct Run {
  int64_t start = 0;
  int64_t first = 0;
  int64_t last = 0;

  static Run Alone(int64_t step) { return {step, step, step}; }
  bool Contains(int64_t step) const { return step >= first && step <= last; }
  /// Calls `track(previous, next)` for each step forward from the start, and then backward.
  void ForEachStep(const std::function<void(int64_t, int64_t)>& track) const;
};

struct SeriesPlan {
  /// They do not overlap. A time point that is in none is background.
  std::vector<Run> runs;
  /// Finishes the start of a run, with KeepTimePoint.
  std::function<void(int64_t time, const Progress&)> finish_start;
  /// Optional: a file that has the labels which tracking would give.
  std::function<std::optional<std::filesystem::path>(const Run&, int64_t time)> known;
};

/// Throws a Refusal if there are too many time points.
void CheckSeries(const Shape& shape);

/// The file of a finished part that has its labels, and that OpenVolume reads with no options.
std::filesystem::path LabelFileOf(const PartFiles& part);

/// `others` are further files of the part.
void KeepTimePoint(Task& task, int64_t time, const VolumeView& labels, PartFiles others = {});

/// Finishes each time point of the plan that is not yet finished.
void SegmentSeries(Task& task, Engine& engine, const LabelSettings& settings,
                   const SeriesPlan& plan);

/// Joins the parts into the output "labels", and describes them. The preview shows `shown_time`.
void EncodeSeries(Task& task, int64_t shown_time);

/// Joins the parts' maps of floats into the output `role`. A part with none is `missing` all over.
void EncodeSeriesMap(Task& task, const std::string& role, float missing);

}  // namespace tomoseg
