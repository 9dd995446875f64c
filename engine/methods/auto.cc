#include "engine/methods/auto.h"

#include <algorithm>

#include "engine/fusion/assessment.h"
#include "engine/fusion/slab.h"

namespace tomoseg {
namespace {

/// From one attempt to the next.
constexpr float kGrowth = 3;

/// A volume that holds `part` (the voxels of the slab's plan) within the slab, and `earlier`, or
/// else zeros, outside it.
template <typename T>
Volume<T> Assemble(const VolumeInfo& image, const fusion::Slab& slab, HostBuffer<T> part,
                   std::span<const T> earlier) {
  const Shape& shape = image.shape;
  if (earlier.empty() && part.size() == shape.Count())
    return {shape, image.geometry, std::move(part)};
  auto whole = Volume<T>::Zeros(shape, image.geometry);
  const fusion::Planes& planes = slab.planes;
  const Region region = slab.plan ? slab.plan->region : Region{};
  CpuExecutor().ForEach(shape[1] * shape[2], [&](int64_t row) {
    const Point at = shape.At(row * shape[0]);
    T* const out = &whole[at];
    // The stretch of this row that lies in the slab.
    const bool crosses = planes.axis == 0 || planes.Contains(at[planes.axis]);
    const int64_t begin = planes.axis == 0 ? planes.begin : 0;
    const int64_t end = planes.axis == 0 ? planes.end : crosses ? shape[0] : 0;
    if (!earlier.empty()) {
      const T* const old = &earlier[row * shape[0]];
      std::copy(old, old + begin, out);
      std::copy(old + end, old + shape[0], out + end);
    }
    const Point first = {std::max(begin, region.begin[0]) - region.begin[0],
                         at[1] - region.begin[1], at[2] - region.begin[2], 0};
    const int64_t count = std::min(end, region.end[0]) - region.begin[0] - first[0];
    if (count <= 0 || !region.shape().Contains(first)) return;
    std::copy_n(&part[region.shape().Index(first)], count, out + region.begin[0] + first[0]);
  });
  return whole;
}

AutoResult SegmentSlab(Engine& engine, const VolumeView& image, const Seeding& seeding,
                       const fusion::Plan& plan, const fusion::Slab& slab,
                       const fusion::Options& options, const EarlierAuto& earlier,
                       const Progress& progress) {
  fusion::RegionResult part;
  AutoResult result{.computed_share = 0};
  if (slab.plan) {
    part = engine.Fuse(image, seeding, *slab.plan, options, progress);
    result.choices = part.choices;
    result.computed_share = static_cast<double>(slab.plan->region.shape().Count()) /
                            static_cast<double>(plan.region.shape().Count());
  }
  result.labels = Assemble(image, slab, std::move(part.labels), earlier.labels);
  if (options.uncertainty)
    result.uncertainty = Assemble(image, slab, std::move(part.uncertainty), earlier.uncertainty);
  CpuExecutor().ForEach(std::ssize(seeding.seeds), [&](int64_t i) {
    const Seed seed = seeding.seeds[i];
    result.labels.voxels[seed.index] = seed.label;
    if (result.uncertainty) result.uncertainty->voxels[seed.index] = 0;
  });

  const auto in_slab = [&](const fusion::Doubt& doubt) {
    return slab.planes.Contains(image.shape.At(doubt.index)[slab.planes.axis]);
  };
  std::ranges::remove_copy_if(earlier.doubts, std::back_inserter(result.doubts), in_slab);
  std::ranges::copy_if(part.doubts, std::back_inserter(result.doubts), in_slab);
  if (plan.CanHideSlices()) result.estimated_dice = EstimateDice(result.doubts);
  result.suggested_slices = SuggestSlices(result.doubts, image.shape, plan);
  return result;
}

/// Whether the earlier result away from the changes is one that the new seeds could give.
bool StillHolds(const VolumeInfo& image, const EarlierAuto& earlier, const fusion::Plan& plan) {
  const fusion::Plan before = fusion::MakePlan(image, earlier.seeding);
  return before.stacks.empty() == plan.stacks.empty() &&
         (plan.stacks.empty() || (before.CanHideSlices() && plan.CanHideSlices())) &&
         std::ranges::includes(plan.labels, before.labels);
}

/// Segments the slab that `choose` picks from a plan, again in a wider region for as long as an
/// object runs into the region's edge.
template <typename ChooseSlab>
AutoResult SegmentUntilWhole(Engine& engine, const VolumeView& image, const Seeding& seeding,
                             fusion::Plan plan, const fusion::Options& options,
                             const EarlierAuto& earlier, Progress progress,
                             const ChooseSlab& choose) {
  constexpr double kLikelyLast = 0.95;
  for (;; progress = progress.Part(kLikelyLast, 1)) {
    const fusion::Slab slab = choose(plan);
    AutoResult result = SegmentSlab(engine, image, seeding, plan, slab, options, earlier,
                                    progress.Part(0, kLikelyLast));
    if (!IsCutOff(plan, slab.planes, result.labels, seeding.seeds)) return result;
    plan = fusion::MakePlan(image, seeding, kGrowth * plan.growth);
  }
}

}  // namespace

fusion::Memory AutoMemory(const VolumeInfo& image, const Seeding* seeding, bool uncertainty) {
  if (seeding == nullptr) {
    return fusion::MemoryOf({.region = Region::Of(image.shape), .block = SizeOf(image.shape)},
                            uncertainty);
  }
  fusion::Memory most;
  for (float growth = 1;; growth *= kGrowth) {
    const fusion::Plan plan = fusion::MakePlan(image, *seeding, growth);
    const fusion::Memory memory = MemoryOf(plan, uncertainty);
    most = {std::max(most.device_bytes, memory.device_bytes),
            std::max(most.host_bytes, memory.host_bytes)};
    if (plan.region.shape() == image.shape) return most;
  }
}

AutoResult SegmentAuto(Engine& engine, const VolumeView& image, const Seeding& seeding,
                       const fusion::Options& options, const Progress& progress) {
  return SegmentUntilWhole(
      engine, image, seeding, fusion::MakePlan(image, seeding), options, {seeding}, progress,
      [](const fusion::Plan& plan) { return fusion::Slab{plan.wanted, plan}; });
}

AutoResult CorrectAuto(Engine& engine, const VolumeView& image, const Seeding& seeding,
                       const fusion::Options& options, const EarlierAuto& earlier,
                       const Progress& progress) {
  const fusion::Plan first = fusion::MakePlan(image, seeding);
  if (!StillHolds(image, earlier, first) || (options.uncertainty && earlier.uncertainty.empty())) {
    return SegmentAuto(engine, image, seeding, options, progress);
  }
  const SeedDifference difference = CompareSeeds(image.shape, earlier.seeding, seeding);
  return SegmentUntilWhole(
      engine, image, seeding, first, options, earlier, progress, [&](const fusion::Plan& plan) {
        return difference.empty() ? fusion::Slab{} : AffectedSlab(plan, image.shape, difference);
      });
}

}  // namespace tomoseg
