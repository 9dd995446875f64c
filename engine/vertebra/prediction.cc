#include "engine/vertebra/prediction.h"

#include <algorithm>
#include <cmath>

#include "engine/ops/resample.h"

namespace tomoseg::vertebra {
namespace {

/// Logits are clamped to this size, so that no single view outvotes the rest.
constexpr float kSureLogit = 7;
constexpr int64_t kTileVoxels = 112;
/// The context that a tile gets from its neighbours.
constexpr int64_t kOverlapVoxels = 16;
/// Even osteoporotic cortex reaches this.
constexpr float kFaintestBoneHu = 120;

int64_t DivideUp(int64_t a, int64_t b) { return (a + b - 1) / b; }
int64_t ToSideMultiple(int64_t side) {
  return DivideUp(side, Network::kSideMultiple) * Network::kSideMultiple;
}

Shape GridShape(const Bounds& box_mm, const View& view) {
  Shape shape;
  for (int axis = 0; axis < 3; ++axis) {
    const double voxels = (box_mm.high[axis] - box_mm.low[axis]) / view.voxel_mm;
    shape.size[axis] = ToSideMultiple(static_cast<int64_t>(voxels) + 2);
  }
  return shape;
}

Affine GridPlacement(const Bounds& box_mm, const View& view) {
  Affine to_patient = Affine::Scaling(Vec3{view.mirrored ? -1.0 : 1.0, 1, 1} * view.voxel_mm);
  const Vec3 middle = (ToVec3(GridShape(box_mm, view).size) - Vec3{1, 1, 1}) * 0.5;
  to_patient.origin = (box_mm.low + box_mm.high) * 0.5 - to_patient.Direction(middle);
  return to_patient;
}

/// Nearly equal regions that cover `shape` without overlapping.
std::vector<Region> Tiles(const Shape& shape) {
  Shape counts;
  Point sides{};
  for (int axis = 0; axis < 3; ++axis) {
    sides[axis] = ToSideMultiple(DivideUp(shape[axis], DivideUp(shape[axis], kTileVoxels)));
    counts.size[axis] = DivideUp(shape[axis], sides[axis]);
  }
  std::vector<Region> tiles;
  ForEachPoint(Region::Of(counts), [&](const Point& at) {
    Region& tile = tiles.emplace_back();
    for (int axis = 0; axis < 3; ++axis) {
      tile.begin[axis] = at[axis] * sides[axis];
      tile.end[axis] = std::min(tile.begin[axis] + sides[axis], shape[axis]);
    }
  });
  return tiles;
}

Point Halved(const Point& at) { return {at[0] / 2, at[1] / 2, at[2] / 2, at[3]}; }

}  // namespace

Prediction::Prediction(Network& network, const VolumeView& ct, const Bounds& box_mm,
                       std::span<const View> views, const Progress& progress)
    : box_mm_(box_mm) {
  const double share = 1.0 / views.size();
  for (const View& view : views) {
    const double done = share * outputs_.size();
    outputs_.push_back(Predict(network, ct, box_mm, view, progress.Part(done, done + share)));
  }
}

int64_t Prediction::Bytes(const Bounds& box_mm, std::span<const View> views) {
  int64_t voxels = 0;
  for (const View& view : views) voxels += GridShape(box_mm, view).Count();
  return voxels * (sizeof(float) + sizeof(WeightedVote) / 8);
}

Prediction::Output Prediction::Predict(Network& network, const VolumeView& ct, const Bounds& box_mm,
                                       const View& view, const Progress& progress) {
  const Shape shape = GridShape(box_mm, view);
  const Affine to_patient = GridPlacement(box_mm, view);
  Output output = {to_patient.Inverse(), Volume<float>::Zeros(shape),
                   Volume<WeightedVote>::Zeros({Halved(shape.size)})};
  std::ranges::fill(output.logits.voxels, -kSureLogit);

  const std::vector<Region> tiles = Tiles(shape);
  for (size_t done = 0; done < tiles.size(); ++done) {
    progress.Report(static_cast<double>(done) / tiles.size());
    const Region& tile = tiles[done];
    const Region seen = Region::Inside(tile.bounds().Grown(Vec3{1, 1, 1} * kOverlapVoxels), shape);
    const Volume<float> hu = Resample(
        ct, seen.shape(), to_patient * Affine{.origin = ToVec3(seen.begin)}, Network::kAirHu);
    if (std::ranges::none_of(hu.voxels, [](float v) { return v > kFaintestBoneHu; })) continue;

    const Volume<Network::Cell> cells = network.Run(hu);
    const Point first = Halved(seen.begin);
    ForEachPointInParallel({Halved(tile.begin), Halved(tile.end)}, [&](const Point& at) {
      const Network::Cell& cell = cells[{at[0] - first[0], at[1] - first[1], at[2] - first[2]}];
      if (std::ranges::max(cell.logits) <= -kSureLogit) return;
      float weight = 0;
      for (int part = 0; part < 8; ++part) {
        const float logit = std::clamp(cell.logits[part], -kSureLogit, kSureLogit);
        output.logits[{2 * at[0] + part % 2, 2 * at[1] + part / 2 % 2, 2 * at[2] + part / 4}] =
            logit;
        weight += 1 / (1 + std::exp(-logit));
      }
      const Vec3 offset = {cell.offset[0], cell.offset[1], cell.offset[2]};
      const Vec3 vote =
          to_patient(ToVec3(at) * 2 + Vec3{0.5, 0.5, 0.5} + offset * Network::kOffsetUnitVoxels);
      output.votes[at] = WeightedVote{static_cast<float>(vote.x), static_cast<float>(vote.y),
                                      static_cast<float>(vote.z), 1} *
                         weight;
    });
  }
  return output;
}

std::optional<Vec3> Prediction::VoteAt(Vec3 point_mm) const {
  constexpr float kHopelessLogit = -5;
  float logits = 0;
  for (const Output& output : outputs_) {
    logits += Trilinear(output.logits, output.to_voxels(point_mm), -kSureLogit);
    // Nearly all points are far from any vertebra, and one view is enough to tell.
    if (&output == outputs_.data() && logits < kHopelessLogit) return std::nullopt;
  }
  if (logits <= 0) return std::nullopt;
  WeightedVote sum;
  for (const Output& output : outputs_) {
    const Vec3 cell = (output.to_voxels(point_mm) - Vec3{0.5, 0.5, 0.5}) * 0.5;
    sum = sum + Trilinear(output.votes, cell, WeightedVote{});
  }
  return Vec3{sum.x, sum.y, sum.z} * (1 / sum.weight);
}

}  // namespace tomoseg::vertebra
