#include <fmt/format.h>

#include "base/error.h"
#include "engine/core/time_points.h"
#include "engine/seeds/label_file.h"
#include "server/worker/channels.h"
#include "server/worker/given_labels.h"
#include "server/worker/inputs.h"
#include "server/worker/kinds.h"
#include "server/worker/results.h"
#include "server/worker/series.h"
#include "server/worker/shapes.h"

namespace tomoseg {
namespace {

/// One for each time point that holds a label.
std::vector<Run> DecodeLabels(Task& task, VolumeSource& file, const Shape& image,
                              const LabelSettings& settings) {
  const bool is_series = image[kTimeAxis] > 1;
  if (is_series && file.info().shape[kTimeAxis] == 1) {
    throw Refusal(fmt::format(
        "the image has {} time points and the labels none: `track` carries labels through time",
        image[kTimeAxis]));
  }
  const int64_t first_time = FirstTimePoint(file.info().shape, image, {}, "labels");
  const Window& window = settings.window();
  std::vector<Run> runs;
  bool is_empty = true;
  ForEachLabelledTimePoint(task, file, window.whole(), first_time, task.progress.Part(0.7, 1),
                           [&](int64_t time, Volume<Label> labels) {
                             is_empty = false;
                             is_series ? DropUnselected(labels, settings.selection())
                                       : SelectLabels(labels, settings.selection());
                             if (SaveGivenLabels(task, window, time, std::move(labels)))
                               runs.push_back(Run::Alone(time));
                           });
  if (is_empty) throw Refusal("the labels are empty: every voxel is 0");
  if (runs.empty()) throw Refusal("--roi, --only and --ignore leave no label to refine");
  return runs;
}

Lane Decode(Task& task) {
  const auto image = OpenImage(task);
  const Shape shape = image->info().shape;
  CheckSeries(shape);
  const LabelSettings settings(task.spec.refine(), OneTimePoint(GreyInfo(task, *image)));
  const Lane lane = task.Route(settings.Around(RefiningNeed(settings.window().info(), 0)));
  task.report.mutable_parameters()->set_method("active shapes");
  settings.Describe(*task.report.mutable_parameters());

  const auto labels = OpenGivenLabels(task, "labels");
  DecodeImage(task, *image, task.progress.Part(0, 0.7));
  const std::vector<Run> runs =
      Concerning("labels", [&] { return DecodeLabels(task, *labels, shape, settings); });
  task.scratch.SaveList("runs", runs);
  CombineByGivenLabels(task, settings.window(), runs, kTimeAxis);
  return lane;
}

void Segment(Task& task, Engine& engine) {
  const VolumeInfo whole = task.scratch.InfoOf("image");
  const LabelSettings settings(task.spec.refine(), OneTimePoint(whole));
  const Window& window = settings.window();
  const auto refine = [&](int64_t time, const Progress& progress) {
    const SavedVolume image = task.scratch.OpenTimePoint("image", time);
    const SavedVolume given = OpenSavedLabels(task, time);
    return TimeEngine(task, [&] {
      Volume<Label> labels =
          Refine(engine, settings, *window.Cut(*image), *given, {}, task.report, progress);
      CleanUp(labels, {}, settings.cleanup(), progress.Part(1, 1));
      return window.Paste(std::move(labels));
    });
  };
  if (whole.shape[kTimeAxis] == 1) {
    return SaveLabels(task, refine(0, task.progress));
  }
  const auto finish = [&](int64_t time, const Progress& progress) {
    KeepTimePoint(task, time, refine(time, progress).View());
  };
  SegmentSeries(task, engine, settings, {task.scratch.LoadList<Run>("runs"), finish});
}

void Encode(Task& task) {
  if (task.scratch.Has("labels")) return EncodeLabels(task);
  EncodeSeries(task, task.scratch.Load<Run>("runs").start);
}

}  // namespace

const Segmentation kRefine = {Decode, Segment, Encode};

}  // namespace tomoseg
