// Seeded jobs and their corrections, which are seeded jobs with an earlier cache to draw on.

#include <fmt/format.h>

#include <algorithm>

#include "base/error.h"
#include "base/sha256.h"
#include "engine/core/time_points.h"
#include "server/worker/cache.h"
#include "server/worker/channels.h"
#include "server/worker/inputs.h"
#include "server/worker/kinds.h"
#include "server/worker/outputs.h"
#include "server/worker/results.h"
#include "server/worker/seed_input.h"
#include "server/worker/seeded_volume.h"
#include "server/worker/seeded_walks.h"
#include "server/worker/series.h"
#include "server/worker/shapes.h"

namespace tomoseg {
namespace {

namespace fs = std::filesystem;

/// Whether seeded time points are segmented by themselves, and the others tracked. Only walks
/// through time can use a time point that is declared background.
bool IsSeries(const v1::SeededSpec& spec, const Shape& image) {
  return image[kTimeAxis] > 1 && spec.method() != v1::SeededSpec::METHOD_WALKS &&
         std::ranges::count(spec.background_slices(), v1::AXIS_T, &v1::Slice::axis) == 0;
}

LabelSettings SettingsOf(const v1::SeededSpec& spec, const VolumeInfo& image) {
  return {spec, IsSeries(spec, image.shape) ? OneTimePoint(image) : image};
}

/// Each time point belongs to the nearest that is seeded, or to the earlier of two.
std::vector<Run> RunsAround(const std::vector<int64_t>& seeded, int64_t count) {
  std::vector<Run> runs;
  for (const int64_t time : seeded) {
    if (!runs.empty()) runs.back().last = (runs.back().start + time) / 2;
    runs.push_back({time, runs.empty() ? 0 : runs.back().last + 1, count - 1});
  }
  return runs;
}

std::vector<Run> RunsIn(const Task& task, const Scratch& cache) {
  return RunsAround(cache.LoadList<int64_t>("times"),
                    task.scratch.InfoOf("image").shape[kTimeAxis]);
}

/// Finds the time points that the earlier job tracked from a start that has not changed.
class EarlierTracks {
 public:
  explicit EarlierTracks(const Task& task) : task_(task), cache_(EarlierCache(task)) {
    if (cache_) runs_ = RunsIn(task, *cache_);
  }

  std::optional<fs::path> operator()(const Run& run, int64_t time) const {
    const auto same = std::ranges::find(runs_, run.start, &Run::start);
    if (!cache_ || same == runs_.end() || !same->Contains(time) || !IsAdopted(task_, run.start)) {
      return std::nullopt;
    }
    return cache_->OfTimePoint(time).Path("tracked");
  }

 private:
  const Task& task_;
  std::optional<Scratch> cache_;
  std::vector<Run> runs_;
};

/// Takes the decoded image from the earlier job if it can, and leaves it for the next.
void DecodeImageOnce(Task& task, VolumeSource& source, const Progress& progress) {
  if (const auto earlier = EarlierCache(task); earlier && earlier->Has("image")) {
    task.scratch.LinkVolume("image", *earlier, "image");
  }
  DecodeImage(task, source, progress);
  // A sum of channels depends on the seeds.
  if (ChannelCount(task) == 1 && source.info().Bytes() <= task.capacity.cache_bytes / 2) {
    CacheOf(task).LinkVolume("image", task.scratch, "image");
  }
}

Lane Decode(Task& task) {
  const v1::SeededSpec& spec = task.spec.seeded();
  const auto image = OpenImage(task);
  const Shape shape = image->info().shape;
  const bool is_series = IsSeries(spec, shape);
  is_series ? CheckSeries(shape) : CheckHeldWhole(shape);
  if (spec.has_shapes() && !spec.refine() && !is_series) {
    throw Refusal("--k, --alpha and --radius are for active shapes: add --refine");
  }
  const LabelSettings settings = SettingsOf(spec, GreyInfo(task, *image));
  settings.Describe(*task.report.mutable_parameters());
  MemoryNeed need = SeededVolumeNeed(spec, settings, nullptr);
  if (is_series) need = Max(need, settings.Around(TrackingNeed(settings.window().info())));
  task.Route(need);  // Refuses early, from the header alone.

  const auto seeds = OpenLabels(task, "seeds");
  StartCache(task);
  DecodeImageOnce(task, *image, task.progress.Part(0, 0.7));
  const std::vector<int64_t> times =
      DecodeSeeds(task, *seeds, settings, task.progress.Part(0.7, 1));
  if (const int64_t tracked = shape[kTimeAxis] - std::ssize(times); is_series && tracked > 0) {
    task.Note(
        fmt::format("{} of {} time points have no seeds, and were tracked from the nearest "
                    "that has{}",
                    tracked, shape[kTimeAxis],
                    spec.uncertainty() ? "; their uncertainty is 1 throughout" : ""));
  }
  for (const int64_t time : times) {
    const Seeding seeding = LoadSeeding(CacheOf(task).OfTimePoint(time));
    need = Max(need, SeededVolumeNeed(spec, settings, &seeding));
    if (spec.method() != v1::SeededSpec::METHOD_WALKS || ChannelCount(task) == 1) continue;
    need = Max(need, settings.Around(WalkNeed(spec, settings.window().info(),
                                              std::ssize(seeding.seeds), ChannelCount(task))));
  }
  return task.Route(need);
}

void Segment(Task& task, Engine& engine) {
  const v1::SeededSpec& spec = task.spec.seeded();
  const VolumeInfo whole = task.scratch.InfoOf("image");
  const LabelSettings settings = SettingsOf(spec, whole);
  const Scratch cache = CacheOf(task);
  if (!IsSeries(spec, whole.shape)) {
    const v1::Report facts = SegmentSeededVolume(
        task, engine, settings, *task.scratch.OpenVolume("image"), 0, task.progress);
    task.report.MergeFrom(facts);
    return task.scratch.LinkVolume("labels", cache.OfTimePoint(0), "labels");
  }
  const auto segment = [&](int64_t time, const Progress& progress) {
    const v1::Report facts = SegmentSeededVolume(
        task, engine, settings, *task.scratch.OpenTimePoint("image", time), time, progress);
    // These go with the part, so that they too outlast the worker.
    const std::string name = RandomId();
    PartFiles others = {{"facts", task.scratch.Path(name + ".facts")}};
    task.scratch.SaveText(name + ".facts", facts.SerializeAsString());
    if (spec.uncertainty()) {
      task.scratch.Link(name, cache.OfTimePoint(time), "uncertainty");
      others["uncertainty"] = task.scratch.Path(name);
    }
    KeepTimePoint(task, time, *cache.OfTimePoint(time).OpenVolume("labels"), others);
  };
  SegmentSeries(task, engine, settings, {RunsIn(task, cache), segment, EarlierTracks(task)});
}

/// Gathers the seeded time points' facts in the report, and the tracked ones' labels in the cache.
void GatherSeries(Task& task, const std::vector<Run>& runs) {
  const EarlierTracks earlier(task);
  double recomputed = 0;
  for (const Run& run : runs) {
    v1::Report facts;
    facts.ParseFromString(std::string(MappedFile(task.parts[run.start].at("facts")).text()));
    recomputed += facts.correction().recomputed_share();
    for (const std::string& note : facts.notes()) task.Note(note);
    facts.clear_notes();
    task.report.MergeFrom(facts);
    run.ForEachStep([&](int64_t /*from*/, int64_t time) {
      CacheOf(task).OfTimePoint(time).Link("tracked", LabelFileOf(task.parts[time]));
      if (!earlier(run, time)) ++recomputed;
    });
  }
  if (task.earlier_job.empty()) return;
  task.report.mutable_correction()->set_recomputed_share(recomputed / (runs.back().last + 1));
}

void Encode(Task& task) {
  const bool uncertainty = task.spec.seeded().uncertainty();
  if (task.scratch.Has("labels")) {
    EncodeLabels(task);
    if (!uncertainty) return;
    return WriteSavedOutput(task, "uncertainty", CacheOf(task).OfTimePoint(0));
  }
  const std::vector<Run> runs = RunsIn(task, CacheOf(task));
  GatherSeries(task, runs);
  EncodeSeries(task, runs.front().start);
  if (uncertainty) EncodeSeriesMap(task, "uncertainty", 1);
}

}  // namespace

const Segmentation kSeeded = {Decode, Segment, Encode};

void HelpWithSeeded(const Task& task, Engine& engine, int64_t time, Team& team) {
  const v1::SeededSpec& spec = task.spec.seeded();
  const VolumeInfo whole = task.scratch.InfoOf("image");
  const SavedVolume image = IsSeries(spec, whole.shape) ? task.scratch.OpenTimePoint("image", time)
                                                        : task.scratch.OpenVolume("image");
  HelpWithSeededVolume(task, engine, SettingsOf(spec, whole), *image, time, team);
}

}  // namespace tomoseg
