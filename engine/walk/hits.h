#pragma once

#include <cstdint>

#include "engine/core/executor.h"
#include "engine/walk/batch.h"
#include "engine/walk/bricks.h"

namespace tomoseg {
namespace internal {

template <typename Body>
struct DrainRuns {
  HitCounter counter;
  Shape shape;
  Bricks bricks;
  Body body;

  TOMOSEG_HOST_DEVICE void operator()(int64_t i) const {
    const uint32_t position = HitCounter::PositionIn(counter.listed_runs, i);
    if (i % HitCounter::kRunVoxels == 0) counter.is_listed[position / HitCounter::kRunVoxels] = 0;
    if (i == 0) *counter.listed_count = 0;
    const uint32_t hits = counter.hits[position];
    if (hits == 0) return;
    body(shape.Index(bricks.At(position)), hits);
    counter.hits[position] = 0;
  }
};

}  // namespace internal

/// The hits of one label at a time, on the device.
template <Executor E>
class LabelHits {
 public:
  LabelHits(E& executor, const Shape& shape)
      : executor_(executor),
        shape_(shape),
        runs_(HitCounter::RunsFor(Bricks(shape).Count())),
        hits_(executor.template Allocate<uint32_t>(runs_ * HitCounter::kRunVoxels)),
        lists_(executor.template Allocate<uint32_t>(2 * runs_ + 1)) {}

  /// Of the whole image.
  int64_t run_count() const { return runs_; }
  HitCounter counter() {
    return {hits_.data(), lists_.data(), lists_.data() + runs_, lists_.data() + 2 * runs_};
  }

  /// Runs `body(int64_t index, uint32_t hits)` on the device, in parallel, once for each voxel of
  /// the image that was hit, seeds among them. There are then no hits left.
  template <typename Body>
  void Drain(const Body& body) {
    const int64_t runs = executor_.Read(counter().listed_count);
    executor_.ForEach(runs * HitCounter::kRunVoxels,
                      internal::DrainRuns<Body>{counter(), shape_, Bricks(shape_), body});
  }

 private:
  E& executor_;
  Shape shape_;
  int64_t runs_;
  BufferOf<E, uint32_t> hits_;
  BufferOf<E, uint32_t> lists_;
};

}  // namespace tomoseg
