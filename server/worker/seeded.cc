#include <fmt/format.h>

#include <map>
#include <optional>

#include "base/error.h"
#include "engine/seeds/seeding.h"
#include "server/worker/inputs.h"
#include "server/worker/kinds.h"
#include "server/worker/results.h"

namespace tomoseg {
namespace {

MemoryNeed WalkNeed(const v1::SeededSpec& spec, const VolumeInfo& image, int64_t seeds) {
  const int64_t walks = WalkMemoryBytes(image, seeds, spec.uncertainty());
  const int64_t result =
      image.shape.Count() * (sizeof(Label) + (spec.uncertainty() ? sizeof(float) : 0));
  return {walks, image.Bytes() + result + seeds * int64_t{sizeof(Seed)}, walks};
}

SeedOptions ToSeedOptions(const v1::SeededSpec& spec) {
  SeedOptions options{.axes = {spec.axes().begin(), spec.axes().end()}};
  if (spec.seeds_as() == v1::SeededSpec::SEEDS_AS_SLICES) options.kind = SeedKind::kSlices;
  if (spec.seeds_as() == v1::SeededSpec::SEEDS_AS_SCRIBBLES) options.kind = SeedKind::kScribbles;
  for (const v1::Slice& slice : spec.background_slices()) {
    options.background_slices.push_back({slice.axis(), spec.time_point(), slice.index()});
  }
  return options;
}

void ReportChoices(Task& task, const Shape& shape, const Seeding& seeding,
                   const WalkOptions& options) {
  v1::Parameters& parameters = *task.report.mutable_parameters();
  parameters.set_method("walks");
  parameters.set_walks(options.walks);
  parameters.set_steps(options.steps);
  parameters.set_record_every(options.record_every);
  parameters.set_seeds(seeding.seeds.size());
  parameters.set_seeds_as(seeding.kind == SeedKind::kSlices ? "slices" : "scribbles");
  std::map<char, int> slices_by_axis;
  for (const Slice& slice : seeding.slices) {
    ++slices_by_axis[kAxisNames[slice.axis]];
    const bool timed = shape.Rank() == kMaxAxes && slice.axis != kTimeAxis;
    parameters.add_seeded_slices(fmt::format("{}:{}{}", kAxisNames[slice.axis], slice.index,
                                             timed ? fmt::format("@{}", slice.time) : ""));
  }

  if (task.spec.seeded().seeds_as() != v1::SeededSpec::SEEDS_AS_AUTO) return;
  std::vector<std::string> counts;
  counts.reserve(slices_by_axis.size());
  for (const auto& [axis, count] : slices_by_axis) {
    counts.push_back(fmt::format("{} along {}", count, axis));
  }
  task.Note(seeding.kind == SeedKind::kScribbles
                ? "the seeds were taken as scribbles, around which 0 is unknown"
                : fmt::format("the seeds were taken as whole slices ({}), in which 0 is background",
                              fmt::join(counts, ", ")));
}

Lane Decode(Task& task) {
  const v1::SeededSpec& spec = task.spec.seeded();
  const auto image_source = OpenImage(task);
  task.Route(WalkNeed(spec, image_source->info(), 0));  // Refuses early, from the header alone.
  const auto seed_source = OpenVolumeFile(task, "seeds");
  const SavedVolume image = DecodeImage(task, *image_source, task.progress.Part(0, 0.7));

  const Seeding seeding = Concerning("seeds", [&] {
    const auto time_point = spec.has_time_point() ? std::optional(spec.time_point()) : std::nullopt;
    const PlacedMarks placed = PlaceMarks(*seed_source, *image, time_point);
    for (const std::string& note : placed.notes) task.Note(note);
    task.progress.Report(0.85);
    return InterpretMarks(*image, placed, ToSeedOptions(spec));
  });
  const WalkOptions options = CompleteWalkOptions({.walks = static_cast<int>(spec.walks()),
                                                   .steps = static_cast<int>(spec.steps()),
                                                   .uncertainty = spec.uncertainty()},
                                                  *image, seeding);
  ReportChoices(task, image->shape, seeding, options);
  task.scratch.SaveArray("seeds", std::span(seeding.seeds));
  task.scratch.Save("options", options);
  return task.Route(WalkNeed(spec, *image, seeding.seeds.size()));
}

void Segment(Task& task, Engine& engine) {
  const SavedVolume image = task.scratch.OpenVolume("image");
  const auto seeds = task.scratch.OpenArray<Seed>("seeds");
  const auto options = task.scratch.Load<WalkOptions>("options");
  const WalkResult result =
      TimeEngine(task, [&] { return engine.Walk(*image, *seeds, options, task.progress); });
  task.scratch.SaveVolume("labels", result.labels.View());
  if (result.uncertainty) task.scratch.SaveVolume("uncertainty", result.uncertainty->View());
}

void Encode(Task& task) {
  EncodeLabels(task);
  if (task.spec.seeded().uncertainty()) {
    task.WriteOutput("uncertainty", *task.scratch.OpenVolume("uncertainty"));
  }
}

}  // namespace

const Segmentation kSeeded = {Decode, Segment, Encode};

}  // namespace tomoseg
