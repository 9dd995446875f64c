#pragma once

// The narrow band, as lists of runs: short stretches of voxels along x. A run is awake while
// something beside it still changes, so the work follows the borders that move.

#include <array>
#include <cstdint>
#include <utility>

#include "engine/shape/crop.h"

namespace tomoseg::shapes {

inline constexpr int kRunVoxels = 8;
using Run = uint32_t;

/// Where the runs lie.
struct Runs {
  Int3 voxels;
  uint32_t per_row;

  explicit Runs(const Int3& size) : voxels(size), per_row((size[0] - 1) / kRunVoxels + 1) {}

  int64_t Count() const { return int64_t{per_row} * voxels[1] * voxels[2]; }
  TOMOSEG_HOST_DEVICE Int3 FirstVoxel(Run run) const {
    const uint32_t row = run / per_row;
    const uint32_t height = voxels[1];
    return {static_cast<int>(run % per_row * kRunVoxels), static_cast<int>(row % height),
            static_cast<int>(row / height)};
  }
  /// The x after the last voxel of the run that starts at `first`.
  TOMOSEG_HOST_DEVICE int End(const Int3& first) const {
    return Min(first[0] + kRunVoxels, voxels[0]);
  }
};

/// The lengths of a Band's lists.
struct BandCounts {
  uint32_t awake;
  uint32_t known;
};

/// Wakes runs for the next sweep, from any thread.
template <typename Atomics>
struct Waker {
  Runs runs;
  uint32_t next_sweep;
  uint32_t* last_woken_for;
  Run* awake;
  Run* known;
  BandCounts* counts;

  /// Wakes the runs that hold a neighbour of `run`; along x, only at the ends that are named.
  TOMOSEG_HOST_DEVICE void WakeAround(Run run, const Int3& first, bool before, bool after) const {
    std::array<Run, 7> woken;
    uint32_t count = 0;
    const auto wake = [&](bool exists, Run other) {
      if (!exists || Atomics::Peek(&last_woken_for[other]) == next_sweep) return;
      const uint32_t last = Atomics::Exchange(&last_woken_for[other], next_sweep);
      if (last != next_sweep) woken[count++] = other;
      if (last == 0) known[Atomics::Add(&counts->known, 1U)] = other;
    };
    const uint32_t per_plane = runs.per_row * runs.voxels[1];
    wake(true, run);
    wake(before && first[0] > 0, run - 1);
    wake(after && runs.End(first) < runs.voxels[0], run + 1);
    wake(first[1] > 0, run - runs.per_row);
    wake(first[1] + 1 < runs.voxels[1], run + runs.per_row);
    wake(first[2] > 0, run - per_plane);
    wake(first[2] + 1 < runs.voxels[2], run + per_plane);
    if (count == 0) return;
    Run* const place = awake + Atomics::Add(&counts->awake, count);
    for (uint32_t i = 0; i < count; ++i) place[i] = woken[i];
  }
};

/// The order of its lists depends on timing, but not what they hold.
template <Executor E>
class Band {
 public:
  using Wake = Waker<typename E::Atomics>;

  Band(E& executor, const Int3& size)
      : executor_(executor),
        runs_(size),
        last_woken_for_(executor.template Allocate<uint32_t>(runs_.Count())),
        known_(executor.template Allocate<Run>(runs_.Count())),
        awake_(executor.template Allocate<Run>(runs_.Count())),
        woken_(executor.template Allocate<Run>(runs_.Count())),
        counts_(executor.template Allocate<BandCounts>(1)) {}

  bool Asleep() const { return lengths_.awake == 0; }
  /// The number of runs that have ever been at a border.
  int64_t size() const { return lengths_.known; }

  /// Finds the runs that hold a voxel at a border.
  void FindBorders(RasterView<const Label> labels) {
    const Wake wake = waker();
    executor_.ForEach(runs_.Count(), [=] TOMOSEG_HOST_DEVICE(int64_t run) {
      const Int3 first = wake.runs.FirstVoxel(run);
      const auto [x, y, z] = first;
      const Label* const own = &labels(0, y, z);
      const std::array<const Label*, 4> beside = {
          &labels.Clamped(0, y - 1, z), &labels.Clamped(0, y + 1, z), &labels.Clamped(0, y, z - 1),
          &labels.Clamped(0, y, z + 1)};
      const int end = wake.runs.End(first);
      const Label label = own[x];
      int other = (own[Max(x - 1, 0)] ^ label) | (own[Min(end, labels.size[0] - 1)] ^ label);
      for (int i = x; i < end; ++i) {
        other |= (own[i] ^ label) | (beside[0][i] ^ label) | (beside[1][i] ^ label) |
                 (beside[2][i] ^ label) | (beside[3][i] ^ label);
      }
      if (other == 0) return;
      wake.last_woken_for[run] = wake.next_sweep;
      wake.known[E::Atomics::Add(&wake.counts->known, 1U)] = run;
    });
    EndSweep();
  }

  /// Calls `body(run, first voxel, waker)` for each run that is awake, or for all of the band.
  template <typename Body>
  void Sweep(bool all, const Body& body) {
    const Wake wake = waker();
    const Run* const list = all ? known_.data() : awake_.data();
    executor_.ForEach(all ? lengths_.known : lengths_.awake, [=] TOMOSEG_HOST_DEVICE(int64_t i) {
      body(list[i], wake.runs.FirstVoxel(list[i]), wake);
    });
    EndSweep();
  }

  void EndSweep() {
    BandCounts* const counts = counts_.data();
    lengths_ = executor_.Read(counts);
    executor_.ForEach(1, [=] TOMOSEG_HOST_DEVICE(int64_t) { counts->awake = 0; });
    std::swap(awake_, woken_);
    ++sweep_;
  }

 private:
  Wake waker() {
    return {runs_,         sweep_ + 1,    last_woken_for_.data(),
            woken_.data(), known_.data(), counts_.data()};
  }

  E& executor_;
  Runs runs_;
  uint32_t sweep_ = 0;
  BufferOf<E, uint32_t> last_woken_for_;
  BufferOf<E, Run> known_;
  BufferOf<E, Run> awake_;
  BufferOf<E, Run> woken_;
  BufferOf<E, BandCounts> counts_;
  BandCounts lengths_ = {};
};

}  // namespace tomoseg::shapes
