#include "server/worker/series.h"

#include <fmt/format.h>

#include <algorithm>
#include <optional>

#include "base/error.h"
#include "base/sha256.h"
#include "engine/core/time_points.h"
#include "engine/seeds/dense_labels.h"
#include "server/worker/dicom_outputs.h"
#include "server/worker/label_writer.h"
#include "server/worker/preview.h"
#include "server/worker/results.h"
#include "server/worker/shapes.h"
#include "server/worker/surfaces.h"

namespace tomoseg {
namespace {

namespace fs = std::filesystem;

/// A snapshot of the job lists them all, and has to fit in a message.
constexpr int64_t kMaxTimePoints = 20'000;
/// The role of a part's labels for our own use, where the client's will not do.
constexpr const char* kOwnLabels = "own_labels";

std::unique_ptr<VolumeSource> OpenFile(const fs::path& path) {
  return OpenVolume(std::array{InputFile{.path = path}});
}

/// Whether the job's format keeps any labels as they are, in a file that needs no help to read.
bool ReadsBack(const Task& task) { return task.spec.format() <= v1::FORMAT_DICOM; }

/// The geometry is the image's own, which the file may have rounded.
Volume<Label> ReadLabelFile(const fs::path& path, const VolumeInfo& frame) {
  return {frame.shape, frame.geometry, ReadLabels(*OpenFile(path)).voxels};
}

/// A finished time point within the job's window.
struct Frame {
  SavedVolume saved;
  Window::View image;
  Volume<Label> labels;

  Frame(const Task& task, const Window& window, int64_t time)
      : saved(task.scratch.OpenTimePoint("image", time)),
        image(window.Cut(*saved)),
        labels(window.Cut(ReadLabelFile(LabelFileOf(task.parts[time]), *saved))) {}

  LabelledFrame View() const { return {*image, labels.View()}; }
};

/// Hands out the progress of each time point that is left, in turn.
class Countdown {
 public:
  Countdown(Task& task, std::span<const Run> runs) : progress_(task.progress) {
    int64_t finished = 0;
    for (const Run& run : runs) {
      for (int64_t time = run.first; time <= run.last; ++time) {
        ++(task.parts[time].empty() ? left_ : finished);
      }
    }
    if (finished == 0) return;
    task.Note(fmt::format(
        "the job was resumed after {} of its time points, which engine_seconds leaves out",
        finished));
  }

  Progress Next() {
    Progress next = ShareOf(progress_, begun_++, left_);
    next.Report(0);
    return next;
  }

 private:
  Progress progress_;
  int64_t left_ = 0;
  int64_t begun_ = 0;
};

void TrackRun(Task& task, Engine& engine, const LabelSettings& settings, const SeriesPlan& plan,
              const Run& run, Countdown& countdown) {
  const Window& window = settings.window();
  const Frame start(task, window, run.start);
  // The start sets the grey scale: a sample of the whole series would page much of it in.
  Tracker tracker(engine, settings, DefaultTrackOptions(*start.image, kTimeAxis), start.View(),
                  task.report);
  const auto track = [&](int64_t from, int64_t time, const Progress& progress) {
    // Always read back, so that a resumed run takes the very same steps.
    const Frame previous(task, window, from);
    const SavedVolume next = task.scratch.OpenTimePoint("image", time);
    return TimeEngine(task, [&] {
      Volume<Label> labels = tracker.Step(previous.View(), *window.Cut(*next), progress);
      CleanUp(labels, {}, settings.cleanup());
      return window.Paste(std::move(labels));
    });
  };
  run.ForEachStep([&](int64_t from, int64_t time) {
    if (!task.parts[time].empty()) return;
    const Progress progress = countdown.Next();
    const std::optional<fs::path> known = plan.known ? plan.known(run, time) : std::nullopt;
    const Volume<Label> labels =
        known ? ReadLabelFile(*known, window.whole()) : track(from, time, progress);
    KeepTimePoint(task, time, labels.View());
  });
}

}  // namespace

void Run::ForEachStep(const std::function<void(int64_t, int64_t)>& track) const {
  for (int64_t step = start; step < last; ++step) track(step, step + 1);
  for (int64_t step = start; step > first; --step) track(step, step - 1);
}

void CheckSeries(const Shape& shape) {
  if (shape[kTimeAxis] <= kMaxTimePoints) return;
  throw Refusal(
      Refusal::Kind::kTooLarge,
      fmt::format("it has {} time points, and the limit is {}", shape[kTimeAxis], kMaxTimePoints),
      "image");
}

fs::path LabelFileOf(const PartFiles& part) {
  return part.at(part.contains(kOwnLabels) ? kOwnLabels : "labels");
}

void KeepTimePoint(Task& task, int64_t time, const VolumeView& labels, PartFiles others) {
  const fs::path& path = others["labels"] = task.scratch.Path(RandomId());
  const bool fit_bytes = FitsBytes(labels);
  // Bare parts share one layout.
  LabelWriter writer(task, kTimePointRole, path, labels,
                     fit_bytes && task.spec.format() != v1::FORMAT_RAW);
  writer.Write(labels);
  writer.Finish();
  if (!ReadsBack(task)) {
    VolumeWriter own(others[kOwnLabels] = task.scratch.Path(RandomId()), FileFormat::kNrrd,
                     LabelsOn(labels, fit_bytes));
    WriteLabelsTo(own, labels, fit_bytes);
    own.Finish();
  }
  task.parts.Keep(time, others);
}

void SegmentSeries(Task& task, Engine& engine, const LabelSettings& settings,
                   const SeriesPlan& plan) {
  Countdown countdown(task, plan.runs);
  for (const Run& run : plan.runs) {
    if (task.parts[run.start].empty()) plan.finish_start(run.start, countdown.Next());
    if (run.first < run.last) TrackRun(task, engine, settings, plan, run, countdown);
  }
}

void EncodeSeries(Task& task, int64_t shown_time) {
  const VolumeInfo whole = task.scratch.InfoOf("image");
  const VolumeInfo frame = OneTimePoint(whole);
  const int64_t times = whole.shape[kTimeAxis];
  bool as_bytes = true;
  for (int64_t time = 0; time < times && as_bytes; ++time) {
    const PartFiles part = task.parts[time];
    as_bytes = part.empty() || OpenFile(LabelFileOf(part))->info().type == VoxelType::kUint8;
  }
  const auto labels_at = [&](int64_t time) {
    const PartFiles part = task.parts[time];
    return part.empty() ? Volume<Label>::Zeros(frame.shape, frame.geometry)
                        : ReadLabelFile(LabelFileOf(part), frame);
  };

  std::optional<LabelWriter> writer;
  if (task.spec.format() != v1::FORMAT_DICOM) {
    writer.emplace(task, "labels", task.AddOutput("labels"), whole, as_bytes);
  }
  // A SEG orders its frames by label before time, so it needs all time points, which wait on disk.
  std::optional<File> for_seg;
  if (HasDicomResults(task)) for_seg = task.scratch.Create("all_labels");
  SurfaceWriter surfaces(task, whole);
  std::map<Label, int64_t> voxels;
  for (int64_t time = 0; time < times; ++time) {
    const Volume<Label> labels = labels_at(time);
    for (const auto& [label, count] : CountLabels(labels.View()).by_label) voxels[label] += count;
    const Progress share = ShareOf(task.progress, time, times);
    share.Report(0);
    surfaces.Write(labels.View(), share.Part(0, 0));
    if (writer) writer->Write(labels.View(), share);
    if (for_seg) for_seg->Append(labels.View().bytes());
  }
  if (writer) writer->Finish();
  surfaces.Finish();
  DescribeLabels(task, voxels, whole.geometry);
  if (for_seg) {
    const SavedVolume all({whole.shape, whole.geometry, VoxelTypeOf<Label>()},
                          task.scratch.Path("all_labels"));
    EncodeDicomResults(task, "labels", *all);
  }

  if (!task.spec.preview()) return;
  const SavedVolume image = task.scratch.OpenTimePoint("image", shown_time);
  const Volume<Label> labels = labels_at(shown_time);
  WritePreview(task, *image, TypicalRange(*image), labels.View(), CountLabels(labels.View()),
               shown_time);
}

void EncodeSeriesMap(Task& task, const std::string& role, float missing) {
  VolumeInfo whole = task.scratch.InfoOf("image");
  whole.type = VoxelType::kFloat32;
  OutputWriter writer(task, role, task.AddOutput(role), whole);
  const std::vector plane(whole.shape.Stride(2), missing);
  for (int64_t time = 0; time < whole.shape[kTimeAxis]; ++time) {
    ShareOf(task.progress, time, whole.shape[kTimeAxis]).Report(0);
    if (const PartFiles part = task.parts[time]; part.contains(role)) {
      writer.Write(MappedFile(part.at(role)).bytes());
    } else {
      for (int64_t z = 0; z < whole.shape[2]; ++z) writer.Write(std::as_bytes(std::span(plane)));
    }
  }
  writer.Finish();
}

}  // namespace tomoseg
