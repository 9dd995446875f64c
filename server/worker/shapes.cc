#include "server/worker/shapes.h"

#include <vector>

#include "engine/core/time_points.h"
#include "engine/seeds/dense_labels.h"

namespace tomoseg {
namespace {

int64_t LabelBytes(const VolumeInfo& image) { return image.shape.Count() * int64_t{sizeof(Label)}; }

void Describe(const ShapeOptions& options, const ShapeResult& result, v1::ShapeParameters& used) {
  used.set_k(options.k);
  used.set_alpha(options.alpha);
  used.set_radius_mm(result.radius_mm);
}

/// The seeds in one time point, counted from its first voxel.
std::vector<Seed> SeedsAt(std::span<const Seed> seeds, const Shape& shape, int64_t time) {
  const int64_t voxels = shape.Stride(kTimeAxis);
  std::vector<Seed> found;
  for (const Seed seed : seeds) {
    const int64_t index = static_cast<int64_t>(seed.index) - time * voxels;
    if (index >= 0 && index < voxels) found.push_back(Seed::At(index, seed.label));
  }
  return found;
}

}  // namespace

MemoryNeed RefiningNeed(const VolumeInfo& image, int64_t pinned_count) {
  const VolumeInfo one = OneTimePoint(image);
  const int64_t shapes = ShapeMemoryBytes(one, pinned_count);
  const int64_t host = one.Bytes() + 2 * LabelBytes(one) + pinned_count * int64_t{sizeof(Seed)};
  const MemoryNeed need = {shapes, host, shapes};
  return image.shape == one.shape ? need : need.WithHost(image.Bytes() + 2 * LabelBytes(image));
}

MemoryNeed TrackingNeed(const VolumeInfo& frame) {
  const int64_t step = TrackMemoryBytes(frame);
  return {step, 3 * (frame.Bytes() + LabelBytes(frame)), step};
}

Volume<Label> Refine(Engine& engine, const LabelSettings& settings, const VolumeView& image,
                     const VolumeView& labels, std::span<const Seed> pinned, v1::Report& report,
                     const Progress& progress) {
  const int64_t times = image.shape[kTimeAxis];
  const auto refine = [&](int64_t time, std::span<const Seed> seeds) {
    const ShapeOptions options = settings.Shapes();
    ShapeResult result = engine.Refine(TimePoint(image, time), TimePoint(labels, time), seeds,
                                       options, ShareOf(progress, time, times));
    Describe(options, result, *report.mutable_parameters()->mutable_refining());
    if (!result.converged) AddNote(report, "refining was stopped while some borders still moved");
    return std::move(result.labels);
  };
  if (times == 1) return {image.shape, image.geometry, refine(0, pinned).voxels};
  auto refined = Volume<Label>::Zeros(image.shape, image.geometry);
  for (int64_t time = 0; time < times; ++time) {
    InsertLabels(refine(time, SeedsAt(pinned, image.shape, time)), {0, 0, 0, time}, refined);
  }
  return refined;
}

Tracker::Tracker(Engine& engine, const LabelSettings& settings, TrackOptions defaults,
                 const LabelledFrame& start, v1::Report& report)
    : engine_(engine), options_(defaults), start_(start), report_(report) {
  options_.shapes = settings.Shapes(defaults.shapes);
}

Volume<Label> Tracker::Step(const LabelledFrame& previous, const VolumeView& next,
                            const Progress& progress) {
  ShapeResult result = engine_.Track(start_, previous, next, options_, progress);
  Describe(options_.shapes, result, *report_.mutable_parameters()->mutable_tracking());
  options_.shapes.radius_mm = result.radius_mm;  // Saves choosing the same one again.
  return std::move(result.labels);
}

}  // namespace tomoseg
