#include "engine/methods/auto.h"

#include <algorithm>

#include "engine/fusion/assessment.h"
#include "engine/fusion/packing.h"
#include "engine/fusion/slab.h"

namespace tomoseg {
namespace {

/// From one attempt to the next.
constexpr float kGrowth = 3;

/// Labels the plan's region in slabs, which are the team's pieces, and returns their doubts.
std::vector<fusion::Doubt> LabelRegion(fusion::Labeller& labeller, const fusion::Plan& plan,
                                       const AutoProblem& problem, fusion::Painter& painter,
                                       const Progress& progress) {
  // Enough that the members finish at nearly the same time, but not so thin that their overlaps
  // outweigh that.
  constexpr int kSlabsEach = 6;
  constexpr int kLeastPlanes = 8;
  const int depth = plan.Size()[2];
  int planes = fusion::PlanesInSlab(problem.image.shape);
  if (const int members = problem.team.size(); members > 1) {
    planes = std::min(planes, std::max(depth / (kSlabsEach * members), kLeastPlanes));
  }
  if (planes < depth) planes -= planes % 2;  // Slabs that begin on even planes overlap least.

  const auto end_of = [&](int slab) { return std::min((slab + 1) * planes, depth); };
  const auto label = [&](int slab, const Progress& part) {
    return labeller.LabelPlanes(slab * planes, end_of(slab), part);
  };
  std::vector<std::vector<fusion::Doubt>> doubts((depth - 1) / planes + 1);
  const auto paint = [&](int slab, fusion::LabelledPlanes labelled) {
    doubts[slab] = std::move(labelled.doubts);
    const int64_t first = plan.region.begin[2];
    painter.Paint(first + int64_t{slab} * planes, first + end_of(slab), std::move(labelled));
  };
  problem.team.Share(
      {.count = static_cast<int>(doubts.size()),
       .fingerprint = labeller.Fingerprint(),
       .send = [&](int slab, const ByteSink& sink,
                   const Progress& part) { Pack(label(slab, part), sink); },
       .receive = [&](int slab,
                      std::span<const std::byte> bytes) { paint(slab, fusion::Unpack(bytes)); },
       .compute = [&](int slab, const Progress& part) { paint(slab, label(slab, part)); }},
      progress);
  std::vector<fusion::Doubt> all;
  for (const auto& some : doubts) all.insert(all.end(), some.begin(), some.end());
  return all;
}

/// Nothing if an object runs into the edge of the plan's region.
std::optional<AutoResult> SegmentSlab(Engine& engine, const AutoProblem& problem,
                                      const fusion::Plan& plan, const fusion::Slab& slab,
                                      const EarlierAuto& earlier, const Progress& progress) {
  constexpr double kLearningShare = 0.4;
  const Shape& shape = problem.image.shape;
  fusion::Painter painter(shape, plan, slab, problem.seeding.seeds, earlier.result,
                          problem.options.uncertainty, problem.canvas);
  AutoResult result{.computed_share = 0};
  std::vector<fusion::Doubt> doubts;
  Region computed;
  if (slab.plan) {
    computed = slab.plan->region;
    const auto labeller = engine.Learn(problem.image, problem.seeding, *slab.plan, problem.options,
                                       progress.Part(0, kLearningShare));
    doubts = LabelRegion(*labeller, *slab.plan, problem, painter, progress.Part(kLearningShare, 1));
    result.choices = labeller->choices();
    result.computed_share = static_cast<double>(computed.shape().Count()) /
                            static_cast<double>(plan.region.shape().Count());
  }
  const auto paint_rest = [&, planes = fusion::PlanesInSlab(shape)](int64_t begin, int64_t end) {
    for (; begin < end; begin += planes) painter.Paint(begin, std::min(begin + planes, end));
  };
  paint_rest(0, computed.begin[2]);
  paint_rest(computed.end[2], shape[2]);
  if (painter.IsCutOff()) return std::nullopt;

  const auto in_slab = [&](const fusion::Doubt& doubt) {
    return slab.planes.Contains(shape.At(doubt.index)[slab.planes.axis]);
  };
  std::ranges::remove_copy_if(earlier.doubts, std::back_inserter(result.doubts), in_slab);
  std::ranges::copy_if(doubts, std::back_inserter(result.doubts), in_slab);
  if (plan.CanHideSlices()) result.estimated_dice = EstimateDice(result.doubts);
  result.suggested_slices = SuggestSlices(result.doubts, shape, plan);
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
AutoResult SegmentUntilWhole(Engine& engine, const AutoProblem& problem, fusion::Plan plan,
                             const EarlierAuto& earlier, Progress progress,
                             const ChooseSlab& choose) {
  constexpr double kLikelyLast = 0.95;
  for (;; progress = progress.Part(kLikelyLast, 1)) {
    auto result =
        SegmentSlab(engine, problem, plan, choose(plan), earlier, progress.Part(0, kLikelyLast));
    if (result) return std::move(*result);
    plan = fusion::MakePlan(problem.image, problem.seeding, kGrowth * plan.growth);
  }
}

}  // namespace

fusion::Memory AutoMemory(const VolumeInfo& image, const Seeding* seeding, bool uncertainty) {
  if (seeding == nullptr) {
    return fusion::MemoryOf({.region = Region::Of(image.shape), .block = SizeOf(image.shape)},
                            image, uncertainty);
  }
  fusion::Memory most;
  for (float growth = 1;; growth *= kGrowth) {
    const fusion::Plan plan = fusion::MakePlan(image, *seeding, growth);
    const fusion::Memory memory = MemoryOf(plan, image, uncertainty);
    most = {std::max(most.device_bytes, memory.device_bytes),
            std::max(most.host_bytes, memory.host_bytes)};
    if (plan.region.shape() == image.shape) return most;
  }
}

AutoResult SegmentAuto(Engine& engine, const AutoProblem& problem, const Progress& progress) {
  return SegmentUntilWhole(
      engine, problem, fusion::MakePlan(problem.image, problem.seeding), {problem.seeding},
      progress, [](const fusion::Plan& plan) { return fusion::Slab{plan.wanted, plan}; });
}

AutoResult CorrectAuto(Engine& engine, const AutoProblem& problem, const EarlierAuto& earlier,
                       const Progress& progress) {
  const Shape& shape = problem.image.shape;
  const fusion::Plan first = fusion::MakePlan(problem.image, problem.seeding);
  if (!StillHolds(problem.image, earlier, first) ||
      (problem.options.uncertainty && earlier.result.uncertainty.empty())) {
    return SegmentAuto(engine, problem, progress);
  }
  const SeedDifference difference = CompareSeeds(shape, earlier.seeding, problem.seeding);
  return SegmentUntilWhole(
      engine, problem, first, earlier, progress, [&](const fusion::Plan& plan) {
        return difference.empty() ? fusion::Slab{} : AffectedSlab(plan, shape, difference);
      });
}

}  // namespace tomoseg
