#include <fmt/format.h>

#include <algorithm>

#include "base/error.h"
#include "engine/core/time_points.h"
#include "engine/ops/label_census.h"
#include "engine/seeds/dense_labels.h"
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

int AxisOf(const v1::TrackSpec& spec) { return spec.has_along() ? spec.along() : kTimeAxis; }

std::string StepName(int axis, int64_t step) {
  return axis == kTimeAxis ? fmt::format("time point {}", step)
                           : fmt::format("slice {}:{}", kAxisNames[axis], step);
}

void CheckAxis(const Shape& image, int axis) {
  const auto refuse = [](const std::string& why) {
    throw Refusal(Refusal::Kind::kInvalid, why, "image");
  };
  if (axis == kTimeAxis && image[axis] == 1) {
    refuse("it has no time axis: to track slice by slice, say --along x, y or z");
  }
  if (axis != kTimeAxis && image[kTimeAxis] > 1) refuse("it is 4D, so it is tracked along time");
  if (image[axis] == 1) refuse(fmt::format("it has only one slice along {}", kAxisNames[axis]));
}

/// The steps to track, as the whole image counts them.
Run RunOf(const v1::TrackSpec& spec, const Shape& image) {
  const int axis = AxisOf(spec);
  Run run = {spec.start(), 0, image[axis] - 1};
  for (const auto& [option, step] : {std::pair{"--from", spec.start()}, {"--to", spec.end()}}) {
    if (run.Contains(step)) continue;
    throw Refusal(fmt::format("{} {} is past the image's end, at {}", option, step,
                              StepName(axis, run.last)));
  }
  if (spec.direction() == v1::TrackSpec::DIRECTION_FORWARD) run.first = run.start;
  if (spec.direction() == v1::TrackSpec::DIRECTION_BACKWARD) run.last = run.start;
  if (spec.has_end()) {
    run.first = std::min(spec.start(), spec.end());
    run.last = std::max(spec.start(), spec.end());
  }
  return run;
}

/// Refuses a start with no labels, and warns if others are lost that the user may have wanted.
void CheckStart(Task& task, const std::vector<int64_t>& labelled_steps) {
  const v1::TrackSpec& spec = task.spec.track();
  const std::string start = StepName(AxisOf(spec), spec.start());
  if (labelled_steps.empty()) throw Refusal("the labels are empty: every voxel is 0");
  if (std::ranges::count(labelled_steps, spec.start()) == 0) {
    const int64_t nearest = std::ranges::min(
        labelled_steps, {}, [&](int64_t step) { return std::abs(step - spec.start()); });
    throw Refusal(fmt::format("{} holds no label; the nearest that does is {}", start,
                              StepName(AxisOf(spec), nearest)));
  }
  const bool has_range = spec.has_end() || spec.direction() != v1::TrackSpec::DIRECTION_BOTH;
  if (labelled_steps.size() == 1 || has_range) return;
  task.report.add_warnings(
      fmt::format("only {} was taken from the start labels, and {} more that were labelled were "
                  "tracked anew: to keep those on one side, say --direction",
                  start, labelled_steps.size() - 1));
}

[[noreturn]] void RefuseEmptyStart() {
  throw Refusal("--roi, --only and --ignore leave no label to start from");
}

/// The run to track, and before it one for each time point that stays as it is.
std::vector<Run> DecodeTimePoints(Task& task, VolumeSource& file, const Shape& image,
                                  const LabelSettings& settings) {
  const Run run = RunOf(task.spec.track(), image);
  const Shape& shape = file.info().shape;
  const int64_t first_time = FirstTimePoint(
      shape, image, shape[kTimeAxis] > 1 ? std::nullopt : std::optional(run.start), "labels");
  const Window& window = settings.window();
  std::vector<Run> runs;
  std::vector<int64_t> labelled;
  ForEachLabelledTimePoint(task, file, window.whole(), first_time, task.progress.Part(0.7, 1),
                           [&](int64_t time, Volume<Label> labels) {
                             labelled.push_back(time);
                             if (time == run.start) {
                               SelectLabels(labels, settings.selection());
                               if (!SaveGivenLabels(task, window, time, std::move(labels)))
                                 RefuseEmptyStart();
                             } else if (!run.Contains(time)) {
                               DropUnselected(labels, settings.selection());
                               if (SaveGivenLabels(task, window, time, std::move(labels))) {
                                 runs.push_back(Run::Alone(time));
                               }
                             }
                           });
  CheckStart(task, labelled);
  runs.push_back(run);
  return runs;
}

/// The run to track, as the window counts slices.
Run DecodeSlices(Task& task, VolumeSource& file, const LabelSettings& settings) {
  const int axis = AxisOf(task.spec.track());
  const Window& window = settings.window();
  const Run run = RunOf(task.spec.track(), window.whole().shape);
  FirstTimePoint(file.info().shape, window.whole().shape, {}, "labels");
  std::vector<std::string> notes;
  Volume<Label> labels = PlaceLabelsOrSlice(file, window.whole(), axis, run.start, notes);
  for (const std::string& note : notes) task.Note(note);

  const std::vector<int64_t> voxels = CountLabels(labels.View()).by_slice[axis];
  std::vector<int64_t> labelled;
  for (int64_t slice = 0; slice < std::ssize(voxels); ++slice) {
    if (voxels[slice] > 0) labelled.push_back(slice);
  }
  CheckStart(task, labelled);
  SelectLabels(labels, settings.selection());

  const int64_t begin = window.region().begin[axis];
  const Run within = {run.start - begin, std::max<int64_t>(run.first - begin, 0),
                      std::min(run.last + 1, window.region().end[axis]) - 1 - begin};
  if (!within.Contains(within.start) || !SaveGivenLabels(task, window, 0, std::move(labels)) ||
      CountLabels(*OpenSavedLabels(task, 0)).by_slice[axis][within.start] == 0) {
    RefuseEmptyStart();
  }
  task.scratch.Save("slices", Slice{axis, 0, run.start});
  return within;
}

MemoryNeed NeedOf(const LabelSettings& settings, int axis) {
  const VolumeInfo volume = settings.window().info();
  if (axis == kTimeAxis) return settings.Around(TrackingNeed(volume));
  VolumeInfo slice = volume;
  slice.shape.size[axis] = 1;
  // The labels as given and as tracked.
  const int64_t labels = 2 * volume.shape.Count() * int64_t{sizeof(Label)};
  return settings.Around(TrackingNeed(slice).WithHost(volume.Bytes())).WithHost(labels);
}

Lane Decode(Task& task) {
  const v1::TrackSpec& spec = task.spec.track();
  const int axis = AxisOf(spec);
  const auto image = OpenImage(task);
  const Shape shape = image->info().shape;
  CheckAxis(shape, axis);
  CheckSeries(shape);
  RunOf(spec, shape);  // Refuses early.
  const LabelSettings settings(spec, OneTimePoint(GreyInfo(task, *image)));
  const Lane lane = task.Route(NeedOf(settings, axis));
  task.report.mutable_parameters()->set_method("tracking");
  settings.Describe(*task.report.mutable_parameters());

  const auto start = OpenGivenLabels(task, "start");
  DecodeImage(task, *image, task.progress.Part(0, 0.7));
  const std::vector<Run> runs = Concerning("start", [&] {
    return axis == kTimeAxis ? DecodeTimePoints(task, *start, shape, settings)
                             : std::vector{DecodeSlices(task, *start, settings)};
  });
  task.scratch.SaveList("runs", runs);
  CombineByGivenLabels(task, settings.window(), {&runs.back(), 1}, axis);
  return lane;
}

Crop Slices(const VolumeInfo& volume, int axis, int64_t first, int64_t last) {
  Region region = Region::Of(volume.shape);
  region.begin[axis] = first;
  region.end[axis] = last + 1;
  return {volume, region};
}

/// Cleans the slices of `run` together, and leaves its start as it is.
void CleanRun(Volume<Label>& labels, int axis, const Run& run, const CleanupOptions& options,
              const Progress& progress) {
  Volume<Label> part = Slices(labels.View(), axis, run.first, run.last).Cut(labels);
  Region start = Region::Of(part.shape);
  start.begin[axis] = run.start - run.first;
  start.end[axis] = start.begin[axis] + 1;
  std::vector<Seed> seeds;
  ForEachPoint(start,
               [&](const Point& at) { seeds.push_back(Seed::At(part.shape.Index(at), part[at])); });
  CleanUp(part, seeds, options, progress);
  InsertLabels(part, Moved({}, axis, run.first), labels);
}

/// Replaces the tracked slices of `labels`.
void TrackSlices(Task& task, Engine& engine, const LabelSettings& settings, const VolumeView& image,
                 const Run& run, Volume<Label>& labels) {
  const int axis = AxisOf(task.spec.track());
  const auto slice = [&](int64_t index) { return Slices(image, axis, index, index); };
  const CroppedImage start_image = slice(run.start).Cut(image);
  const Volume<Label> start_labels = slice(run.start).Cut(labels);
  Tracker tracker(engine, settings, DefaultTrackOptions(image, axis),
                  {start_image.View(), start_labels.View()}, task.report);
  int64_t done = 0;
  run.ForEachStep([&](int64_t from, int64_t to) {
    const Volume<Label> next = tracker.Step(
        {slice(from).Cut(image).View(), slice(from).Cut(labels).View()},
        slice(to).Cut(image).View(), ShareOf(task.progress, done++, run.last - run.first));
    InsertLabels(next, Moved({}, axis, to), labels);
  });
  if (settings.cleans()) CleanRun(labels, axis, run, settings.cleanup(), task.progress.Part(1, 1));
}

void Segment(Task& task, Engine& engine) {
  const LabelSettings settings(task.spec.track(), OneTimePoint(task.scratch.InfoOf("image")));
  const Window& window = settings.window();
  const auto runs = task.scratch.LoadList<Run>("runs");
  if (AxisOf(task.spec.track()) == kTimeAxis) {
    const auto keep_given = [&](int64_t time, const Progress& /*progress*/) {
      KeepTimePoint(task, time, window.Paste(CopyOf(*OpenSavedLabels(task, time))).View());
    };
    return SegmentSeries(task, engine, settings, {runs, keep_given});
  }
  const SavedVolume image = task.scratch.OpenVolume("image");
  Volume<Label> labels = CopyOf(*OpenSavedLabels(task, 0));
  SaveLabels(task, TimeEngine(task, [&] {
               TrackSlices(task, engine, settings, *window.Cut(*image), runs.front(), labels);
               return window.Paste(std::move(labels));
             }));
}

void Encode(Task& task) {
  if (task.scratch.Has("labels")) return EncodeLabels(task);
  // Errors add up, so the time point furthest from the start tells most.
  const Run run = task.scratch.LoadList<Run>("runs").back();
  EncodeSeries(task, run.last - run.start >= run.start - run.first ? run.last : run.first);
}

}  // namespace

const Segmentation kTrack = {Decode, Segment, Encode};

}  // namespace tomoseg
