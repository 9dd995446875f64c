#include "server/worker/seed_input.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <utility>

#include "base/error.h"
#include "engine/core/time_points.h"
#include "engine/seeds/difference.h"
#include "engine/seeds/label_file.h"
#include "engine/seeds/missing_labels.h"
#include "server/worker/cache.h"
#include "server/worker/channels.h"
#include "server/worker/seeded_volume.h"

namespace tomoseg {
namespace {

class SeedDecoder {
 public:
  SeedDecoder(Task& task, const LabelSettings& settings)
      : task_(task),
        spec_(task.spec.seeded()),
        settings_(settings),
        shape_(task.scratch.InfoOf("image").shape),
        by_time_point_(settings.window().whole().shape != shape_),
        earlier_(EarlierCache(task)) {
    if (ChannelCount(task) > 1) samples_.emplace();
  }

  std::vector<int64_t> Decode(VolumeSource& file, const Progress& progress) {
    std::optional<int64_t> asked;
    // A correction may bring a time axis that the earlier seeds lacked.
    const bool is_inherited = !task_.earlier_job.empty() && file.info().shape[kTimeAxis] > 1;
    if (spec_.has_time_point() && !is_inherited) asked = spec_.time_point();
    if (by_time_point_) {
      AddTimePoints(file, FirstTimePoint(file.info().shape, shape_, asked, "seeds"), progress);
    } else {
      const SavedVolume image = task_.scratch.OpenVolume("image");
      Add(0, *image, PlaceMarks(file, *image, asked));
    }
    if (samples_) {
      CombineChannels(task_, *samples_,
                      spec_.method() != v1::SeededSpec::METHOD_WALKS || spec_.refine());
    }
    CacheOf(task_).SaveList("times", times_);
    task_.scratch.SaveList("slices", slices_);
    if (!task_.earlier_job.empty()) DescribeCorrection();
    return times_;
  }

 private:
  void AddTimePoints(VolumeSource& file, int64_t first_time, const Progress& progress) {
    const int64_t count = file.info().shape[kTimeAxis];
    for (int64_t time = first_time; time < first_time + count; ++time) {
      ShareOf(progress, time - first_time, count).Report(0);
      NextTimePoint next(file);
      const PlacedMarks placed = PlaceMarks(next, settings_.window().whole());
      if (placed.marks.all().empty()) continue;
      try {
        Add(time, *task_.scratch.OpenTimePoint("image", time), placed);
      } catch (const Refusal& refusal) {
        throw Refusal(refusal.kind(), Where(time) + refusal.what());
      }
    }
    if (times_.empty()) throw Refusal("the seeds are empty: every voxel is 0");
  }

  void Add(int64_t time, const VolumeView& image, const PlacedMarks& placed) {
    for (const std::string& note : placed.notes) task_.Note(note);
    Seeding whole = SelectLabels(Interpret(time, image, placed), settings_.selection());
    for (const std::string& warning :
         DescribeMissingLabels(image.shape, FindMissingLabels(image.shape, whole))) {
      task_.report.add_warnings(Where(time) + warning);
    }
    const Seeding seeding = settings_.window().Cut(std::move(whole));
    if (samples_) Sample(time, seeding);
    Describe(time, seeding);
    SaveSeeding(task_, time, seeding);
    if (earlier_) Compare(time, seeding, earlier_->OfTimePoint(time));
    times_.push_back(time);
  }

  Seeding Interpret(int64_t time, const VolumeView& image, const PlacedMarks& placed) const {
    const SeedOptions options = OptionsAt(time);
    return samples_ ? InterpretMarks(*GreyForMarks(task_, placed.marks, time), placed, options)
                    : InterpretMarks(image, placed, options);
  }

  void Sample(int64_t time, const Seeding& seeding) {
    const Window& window = settings_.window();
    const Shape part = window.info().shape;
    for (const Seed seed : seeding.seeds) {
      const Point at = part.At(seed.index);
      samples_->Add(
          shape_.Index(Moved(window.region().Absolute(at), kTimeAxis, time + at[kTimeAxis])),
          seed.label);
    }
  }

  std::string Where(int64_t time) const {
    return by_time_point_ ? fmt::format("in time point {}, ", time) : "";
  }

  SeedOptions OptionsAt(int64_t time) const {
    SeedOptions options{.axes = {spec_.axes().begin(), spec_.axes().end()},
                        .is_time_point = by_time_point_};
    if (spec_.seeds_as() == v1::SeededSpec::SEEDS_AS_SLICES) options.kind = SeedKind::kSlices;
    if (spec_.seeds_as() == v1::SeededSpec::SEEDS_AS_SCRIBBLES) options.kind = SeedKind::kScribbles;
    const bool elsewhere = spec_.has_time_point() && std::cmp_not_equal(spec_.time_point(), time);
    if (by_time_point_ && elsewhere) return options;
    for (const v1::Slice& slice : spec_.background_slices()) {
      options.background_slices.push_back(
          {slice.axis(), by_time_point_ ? 0 : spec_.time_point(), slice.index()});
    }
    return options;
  }

  void Describe(int64_t time, const Seeding& seeding) {
    v1::Parameters& parameters = *task_.report.mutable_parameters();
    parameters.set_seeds(parameters.seeds() + seeding.seeds.size());
    parameters.set_seeds_as(seeding.kind == SeedKind::kSlices ? "slices" : "scribbles");
    std::map<char, int> slices_by_axis;
    for (const Slice& within : seeding.slices) {
      Slice slice = settings_.window().Paste(within);
      slice.time += time;
      if (slice.axis == kTimeAxis) slice.index += time;
      slices_.push_back(slice);
      parameters.add_seeded_slices(ToString(slice, shape_));
      ++slices_by_axis[kAxisNames[slice.axis]];
    }

    if (spec_.seeds_as() != v1::SeededSpec::SEEDS_AS_AUTO) return;
    std::vector<std::string> counts;
    counts.reserve(slices_by_axis.size());
    for (const auto& [axis, count] : slices_by_axis) {
      counts.push_back(fmt::format("{} along {}", count, axis));
    }
    task_.Note(Where(time) +
               (seeding.kind == SeedKind::kScribbles
                    ? "the seeds were taken as scribbles, around which 0 is unknown"
                    : fmt::format("the seeds were taken as whole slices ({}), in which 0 is "
                                  "background",
                                  fmt::join(counts, ", "))));
  }

  void Compare(int64_t time, const Seeding& seeding, const Scratch& earlier) {
    if (!earlier.Has("seeds")) return Count({.added = std::ssize(seeding.seeds)});
    const SeedDifference difference = CompareSeeds(
        settings_.window().info().shape, *earlier.OpenArray<Seed>("seeds"), seeding.seeds);
    Count(difference);
    const bool mean_the_same = earlier.Load<SeedKind>("kind") == seeding.kind &&
                               earlier.LoadList<Slice>("slices") == seeding.slices;
    if (difference.empty() && mean_the_same) AdoptResult(task_, time, earlier);
    has_changed_ |= !mean_the_same;
  }

  void Count(const SeedDifference& difference) {
    v1::CorrectionFacts& facts = *task_.report.mutable_correction();
    facts.set_seeds_added(facts.seeds_added() + difference.added);
    facts.set_seeds_relabelled(facts.seeds_relabelled() + difference.changed);
    facts.set_seeds_erased(facts.seeds_erased() + difference.erased);
    has_changed_ |= !difference.empty();
  }

  void DescribeCorrection() {
    task_.report.mutable_correction()->set_earlier_job(task_.earlier_job);
    task_.report.mutable_correction()->set_used_cache(earlier_.has_value());
    if (!earlier_) {
      return task_.Note("the earlier job's cache is gone, so everything was computed afresh");
    }
    for (const int64_t time : earlier_->LoadList<int64_t>("times")) {
      if (std::ranges::binary_search(times_, time)) continue;
      Count({.erased = std::ssize(*earlier_->OfTimePoint(time).OpenArray<Seed>("seeds"))});
    }
    if (!has_changed_) task_.Note("the seeds are those of the earlier job, and so are the labels");
  }

  Task& task_;
  const v1::SeededSpec& spec_;
  const LabelSettings& settings_;
  Shape shape_;
  bool by_time_point_;
  std::optional<Scratch> earlier_;

  std::vector<int64_t> times_;
  /// As the whole image counts them.
  std::vector<Slice> slices_;
  bool has_changed_ = false;
  /// Set if the image has several channels.
  std::optional<LabelSamples> samples_;
};

}  // namespace

std::vector<int64_t> DecodeSeeds(Task& task, VolumeSource& file, const LabelSettings& settings,
                                 const Progress& progress) {
  return Concerning("seeds", [&] { return SeedDecoder(task, settings).Decode(file, progress); });
}

}  // namespace tomoseg
