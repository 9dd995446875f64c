#pragma once

#include <cstdint>
#include <span>
#include <utility>

#include "engine/core/executor.h"
#include "engine/core/volume.h"
#include "engine/seeds/seed.h"
#include "engine/walk/hits.h"
#include "engine/walk/result.h"

namespace tomoseg {

/// For each voxel, the label with the most hits so far.
struct TallyView {
  /// No label can beat a seed, so the user's labels stay as drawn.
  static constexpr uint32_t kSeedHits = UINT32_MAX;

  Label* leader;
  uint32_t* leader_hits;
  /// The second highest number of hits; null if no uncertainty is wanted. A float, so that the map
  /// can take its place.
  float* runner_up_hits;

  TOMOSEG_HOST_DEVICE bool IsSeed(int64_t index) const { return leader_hits[index] == kSeedHits; }

  /// A tie goes to the label that came first.
  TOMOSEG_HOST_DEVICE void Offer(int64_t index, Label label, uint32_t hits) const {
    uint32_t beaten = hits;
    if (hits > leader_hits[index]) {
      beaten = leader_hits[index];
      leader_hits[index] = hits;
      leader[index] = label;
    }
    if (runner_up_hits != nullptr && static_cast<float>(beaten) > runner_up_hits[index]) {
      runner_up_hits[index] = static_cast<float>(beaten);
    }
  }

  /// 0 at a seed, near 0 where one label has nearly all hits, and 1 at a tie or with no hit at all.
  TOMOSEG_HOST_DEVICE float Uncertainty(int64_t index) const {
    if (IsSeed(index)) return 0;
    return (runner_up_hits[index] + 1) / (static_cast<float>(leader_hits[index]) + 1);
  }
};

/// Counts hits one label at a time, so that memory does not grow with the number of labels.
template <Executor E>
class Tally {
 public:
  Tally(E& executor, const Shape& shape, bool uncertainty)
      : executor_(executor),
        shape_(shape),
        leader_(executor.template Allocate<Label>(shape.Count())),
        leader_hits_(executor.template Allocate<uint32_t>(shape.Count())) {
    if (uncertainty) runner_up_hits_ = executor.template Allocate<float>(shape.Count());
  }

  TallyView View() { return {leader_.data(), leader_hits_.data(), runner_up_hits_.data()}; }

  void PinSeeds(std::span<const Seed> host_seeds) {
    const TallyView tally = View();
    const auto borrowed = executor_.Borrow(host_seeds);
    const Seed* seeds = borrowed.data();
    executor_.ForEach(host_seeds.size(), [=] TOMOSEG_HOST_DEVICE(int64_t i) {
      tally.leader[seeds[i].index] = seeds[i].label;
      tally.leader_hits[seeds[i].index] = TallyView::kSeedHits;
    });
  }

  /// Credits `hits` to `label`, and drains them.
  void Settle(Label label, LabelHits<E>& hits) {
    const TallyView tally = View();
    hits.Drain([=] TOMOSEG_HOST_DEVICE(int64_t index, uint32_t count) {
      tally.Offer(index, label, count);
    });
  }

  /// May be called once, after the last label is settled. A voxel that no walk hit is background.
  WalkResult TakeResult(const Geometry& geometry) {
    WalkResult result;
    const TallyView tally = View();
    if (tally.runner_up_hits != nullptr) {
      executor_.ForEach(shape_.Count(), [=] TOMOSEG_HOST_DEVICE(int64_t index) {
        tally.runner_up_hits[index] = tally.Uncertainty(index);
      });
      result.uncertainty =
          Volume<float>{shape_, geometry, executor_.ToHost(std::move(runner_up_hits_))};
    }
    result.labels = {shape_, geometry, executor_.ToHost(std::move(leader_))};
    return result;
  }

 private:
  E& executor_;
  Shape shape_;
  BufferOf<E, Label> leader_;
  BufferOf<E, uint32_t> leader_hits_;
  BufferOf<E, float> runner_up_hits_;
};

}  // namespace tomoseg
