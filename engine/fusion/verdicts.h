#pragma once

// From the cues to labels, spending time only near borders.

#include <algorithm>
#include <vector>

#include "engine/core/progress.h"
#include "engine/core/random.h"
#include "engine/fusion/cues.h"
#include "engine/fusion/fusion.h"

namespace tomoseg::fusion {

struct Verdict {
  static constexpr float kStepsPerUnit = 1024;
  /// The margin of a seed, and of a label that has no rival.
  static constexpr float kCertain = 16;

  Label label;
  Label rival;
  uint16_t steps;

  TOMOSEG_HOST_DEVICE static Verdict Of(Label label, Label rival, float margin) {
    return {label, rival, static_cast<uint16_t>(Min(margin, kCertain) * kStepsPerUnit)};
  }
  /// The label's log-odds over the rival's.
  TOMOSEG_HOST_DEVICE float Margin() const { return static_cast<float>(steps) / kStepsPerUnit; }
  /// The rival's chance over the label's: nearly exp(-margin), and the same on every device.
  TOMOSEG_HOST_DEVICE float Odds() const {
    float odds = 1 - Margin() / kCertain;
    for (int i = 0; i < 4; ++i) odds *= odds;
    return odds;
  }
};

struct Judge {
  CueSources sources;
  CueWeights weights;
  /// Of the region: the wanted planes, and those that bear on their verdicts.
  Planes needed;

  Judge(const CueSources& sources, const CueWeights& weights, const Plan& plan)
      : sources(sources), weights(weights), needed(plan.wanted) {
    needed.begin -= plan.region.begin[needed.axis] + 2;
    needed.end -= plan.region.begin[needed.axis] - 2;
  }

  TOMOSEG_HOST_DEVICE Verdict operator()(const Int3& voxel) const {
    if (!needed.Contains(voxel[needed.axis])) return Verdict::Of(0, 0, Verdict::kCertain);
    if (const Nearby* seed = sources.SeedAt(voxel)) {
      return Verdict::Of(seed->label[0], seed->label[0], Verdict::kCertain);
    }
    Candidates candidates = sources.Gather(voxel);
    if (candidates.count == 0) return {};
    if (candidates.count == 1)
      return Verdict::Of(candidates.label[0], candidates.label[0], Verdict::kCertain);
    const Verdict early = Best(candidates);
    const float appearance = weights[kAppearance] * CueSources::kAppearanceRange;
    // The appearance costs most, and is taken to agree where it could not change the verdict.
    if (early.Margin() > appearance + 0.5F)
      return Verdict::Of(early.label, early.rival, early.Margin() + appearance);
    sources.AddAppearance(voxel, candidates);
    return Best(candidates);
  }

  TOMOSEG_HOST_DEVICE Verdict Best(const Candidates& candidates) const {
    Label label = 0, rival = 0;
    float best = -INFINITY, second = -INFINITY;
    for (int i = 0; i < candidates.count; ++i) {
      const float score = candidates.Score(i, weights);
      if (score > second) {
        rival = score > best ? label : candidates.label[i];
        second = Min(score, best);
      }
      if (score > best) {
        label = candidates.label[i];
        best = score;
      }
    }
    return Verdict::Of(label, rival, best - second);
  }
};

namespace internal {

/// Judges every `stride`th voxel of `planes` planes from `first` on, which is one of them.
template <Executor E>
void JudgeSparsely(E& executor, const Judge& judge, const Int3& stride, int first, int planes,
                   RasterView<Verdict> verdicts) {
  const Int3 count = ShrunkSize({verdicts.size[0], verdicts.size[1], planes}, stride);
  executor.ForEachVoxel({{count[0], count[1], count[2], 1}},
                        [=] TOMOSEG_HOST_DEVICE(int i, int j, int k, int64_t) {
                          const Int3 at = {i * stride[0], j * stride[1], first + k * stride[2]};
                          verdicts(at[0], at[1], at[2]) = judge(at);
                        });
}

/// Gives each other voxel the verdict of those around it if they are sure of one, and else its own.
/// A stride is 1 or 2.
template <Executor E>
void JudgeBetween(E& executor, const Judge& judge, const Int3& stride, int first, int planes,
                  RasterView<Verdict> verdicts) {
  const Int3 size = verdicts.size;
  const Int3 odd = {stride[0] - 1, stride[1] - 1, stride[2] - 1};
  const auto sure_steps = Verdict::Of(0, 0, 2).steps;
  executor.ForEachVoxel(
      {{size[0], size[1], planes, 1}}, [=] TOMOSEG_HOST_DEVICE(int x, int y, int plane, int64_t) {
        const int z = first + plane;
        const int dx = x & odd[0], dy = y & odd[1], dz = z & odd[2];
        if (dx + dy + dz == 0) return;
        Verdict least = verdicts(x - dx, y - dy, z - dz);
        bool agreed = x + dx < size[0] && y + dy < size[1] && z + dz < size[2];
        for (int k = z - dz; agreed && k <= z + dz; k += 2) {
          for (int j = y - dy; j <= y + dy; j += 2) {
            for (int i = x - dx; i <= x + dx; i += 2) {
              const Verdict there = verdicts(i, j, k);
              agreed &= there.label == least.label;
              if (there.steps < least.steps) least = there;
            }
          }
        }
        verdicts(x, y, z) = agreed && least.steps >= sure_steps ? least : judge({x, y, z});
      });
}

}  // namespace internal

template <Executor E>
Raster<E, Verdict> JudgeRegion(E& executor, const Judge& judge, const Plan& plan,
                               const Progress& progress) {
  constexpr int64_t kSlabVoxels = 1 << 22;
  Raster<E, Verdict> verdicts(executor, plan.Size());
  Int3 stride;
  for (int axis = 0; axis < 3; ++axis) stride[axis] = plan.voxel_length[axis] < 2 ? 2 : 1;
  const int depth = plan.Size()[2];
  const int slab = 2 * static_cast<int>(kSlabVoxels / 2 / verdicts.shape().Stride(2) + 1);
  for (const bool sparse : {true, false}) {
    for (int first = 0; first < depth; first += slab) {
      (sparse ? internal::JudgeSparsely<E>
              : internal::JudgeBetween<E>)(executor, judge, stride, first,
                                           std::min(slab, depth - first), verdicts.view());
      const double done = static_cast<double>(first) / depth;
      progress.Report(sparse ? 0.3 * done : 0.3 + 0.7 * done);
    }
  }
  return verdicts;
}

/// A voxel's verdict after its neighbours have had a say between its label and its rival.
struct Smoothed {
  RasterView<const Verdict> verdicts;
  /// Of a neighbour along each axis, against the voxel's own.
  Float3 say;

  Smoothed(RasterView<const Verdict> verdicts, const Plan& plan)
      : verdicts(verdicts), say(plan.voxel_length) {
    for (float& length : say) length = 0.12F / (length * length);
  }

  TOMOSEG_HOST_DEVICE Verdict operator()(int x, int y, int z) const {
    // No neighbour counts for more than this margin, and no voxel beyond it is in question.
    constexpr float kLoudest = 3;
    const Verdict own = verdicts(x, y, z);
    if (own.Margin() > kLoudest) return own;
    float sum = 0;
    float total = 0;
    for (int k = -1; k <= 1; ++k) {
      for (int j = -1; j <= 1; ++j) {
        TOMOSEG_UNROLL
        for (int i = -1; i <= 1; ++i) {
          const Verdict there = verdicts.Clamped(x + i, y + j, z + k);
          const float weight =
              (i != 0 ? say[0] : 1) * (j != 0 ? say[1] : 1) * (k != 0 ? say[2] : 1);
          const float side = there.label == own.label   ? 1.0F
                             : there.label == own.rival ? -1.0F
                                                        : 0.0F;
          sum += weight * side * Min(there.Margin(), kLoudest);
          total += weight;
        }
      }
    }
    return sum >= 0 ? Verdict::Of(own.label, own.rival, sum / total)
                    : Verdict::Of(own.rival, own.label, -sum / total);
  }
};

/// Fills in the labels and the uncertainty of `result`.
template <Executor E>
void TakeLabels(E& executor, Smoothed smoothed, bool with_uncertainty, RegionResult& result) {
  const Shape shape = smoothed.verdicts.shape();
  auto label_buffer = executor.template Allocate<Label>(shape.Count());
  auto odds_buffer = executor.template Allocate<float>(with_uncertainty ? shape.Count() : 0);
  Label* labels = label_buffer.data();
  float* odds = odds_buffer.data();
  executor.ForEachVoxel(shape, [=] TOMOSEG_HOST_DEVICE(int x, int y, int z, int64_t i) {
    const Verdict verdict = smoothed(x, y, z);
    labels[i] = verdict.label;
    if (with_uncertainty) odds[i] = verdict.Odds();
  });
  result.labels = executor.ToHost(std::move(label_buffer));
  result.uncertainty = executor.ToHost(std::move(odds_buffer));
}

/// One voxel from each of equal stretches of the region, unless it is a seed or certain background.
template <Executor E>
std::vector<Doubt> SampleDoubts(E& executor, Smoothed smoothed, const CueSources& sources,
                                const Plan& plan, const Shape& image) {
  constexpr int64_t kSamples = 500'000;
  const Region region = plan.region;
  const Shape shape = region.shape();
  const int64_t stretch = shape.Count() / kSamples + 1;
  auto buffer = executor.template Allocate<Doubt>(shape.Count() / stretch);
  Doubt* doubts = buffer.data();
  executor.ForEach(buffer.size(), [=] TOMOSEG_HOST_DEVICE(int64_t i) {
    const Point at = shape.At(i * stretch + RandomBits(1, i) % stretch);
    const Int3 voxel = {static_cast<int>(at[0]), static_cast<int>(at[1]), static_cast<int>(at[2])};
    if (sources.SeedAt(voxel) != nullptr) return;
    const Verdict verdict = smoothed(voxel[0], voxel[1], voxel[2]);
    const Point absolute = {region.begin[0] + at[0], region.begin[1] + at[1],
                            region.begin[2] + at[2], 0};
    doubts[i] = {image.Index(absolute), static_cast<float>(stretch),
                 verdict.Odds() / (1 + verdict.Odds()), verdict.label, verdict.rival};
  });
  const HostBuffer<Doubt> all = executor.ToHost(std::move(buffer));
  std::vector<Doubt> kept;
  std::ranges::copy_if(all, std::back_inserter(kept),
                       [](const Doubt& doubt) { return doubt.label != 0 || doubt.rival != 0; });
  return kept;
}

}  // namespace tomoseg::fusion
