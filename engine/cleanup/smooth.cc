// Smoothing is a vote, and a veto for what the vote would wipe out rather than smooth.

#include <algorithm>
#include <cmath>

#include "engine/cleanup/cleanup.h"
#include "engine/cleanup/vote.h"
#include "engine/cpu/executor.h"

namespace tomoseg {
namespace {

using cleanup::Frame;
using cleanup::Overturned;
using cleanup::Vote;

/// How far, in sigmas, a bump may stand out from a body that survives the vote.
constexpr double kBumpSigmas = 1.5;
constexpr size_t kSpeckVoxels = 4;

/// Decides which of the overturned voxels change. Those within a few steps of a surviving voxel of
/// their label are bumps, and do. The others are of something thin or small, and stay, as does what
/// joins them to the body.
class Veto {
 public:
  Veto(const Frame& frame, const Vote& vote, int steps)
      : frame_(frame), vote_(vote), state_(frame.shape.Count()) {
    for (const Overturned voxel : vote.overturned) state_[voxel.index] = kThin;
    for (int step = 1; step <= steps; ++step) {
      Spread([](int state) { return state == kThin; }, step - 1, step);
    }
    DropSpecks();
    for (int step = 1; step <= steps; ++step) {
      Spread([](int state) { return state < kKept; }, kKept + step - 1, kKept + step);
    }
    for (const int64_t seed : frame.seeds) {
      if (state_[seed] != 0) state_[seed] = kKept;
    }
  }

  bool Keeps(int64_t index) const { return state_[index] >= kKept; }

 private:
  /// A voxel's state is 0 if it survives and then counts the steps from such a one; or from kKept
  /// on, the steps from a thin one.
  static constexpr int kSpeck = 99;
  static constexpr int kKept = 100;
  static constexpr int kThin = 255;

  /// Whether `holds(index)` for one of the 26 neighbours that has the voxel's label.
  template <typename Predicate>
  bool AnyNeighbour(int64_t index, const Predicate& holds) const {
    const Shape& shape = frame_.shape;
    const Point at = shape.At(index);
    const auto low = [&](int axis) { return std::max<int64_t>(at[axis] - 1, 0); };
    const auto high = [&](int axis) { return std::min(at[axis] + 1, shape[axis] - 1); };
    for (int64_t z = low(2); z <= high(2); ++z) {
      for (int64_t y = low(1); y <= high(1); ++y) {
        for (int64_t x = low(0); x <= high(0); ++x) {
          const int64_t other = shape.Index({x, y, z, 0});
          if (frame_.labels[other] == frame_.labels[index] && holds(other)) return true;
        }
      }
    }
    return false;
  }

  /// Overturned voxels whose state `may_change` get state `to` if a neighbour has state `from`.
  template <typename Predicate>
  void Spread(const Predicate& may_change, int from, int to) {
    CpuExecutor().ForEach(std::ssize(vote_.overturned), [&](int64_t i) {
      const int64_t index = vote_.overturned[i].index;
      const auto state = [&](int64_t at) { return CpuExecutor::Atomics::Peek(&state_[at]); };
      if (may_change(state(index)) &&
          AnyNeighbour(index, [&](int64_t n) { return state(n) == from; })) {
        CpuExecutor::Atomics::Exchange(&state_[index], static_cast<uint8_t>(to));
      }
    });
  }

  /// Each connected set of thin voxels becomes kept, or a speck.
  void DropSpecks() {
    std::vector<int64_t> members;
    for (const Overturned start : vote_.overturned) {
      if (state_[start.index] != kThin) continue;
      members.assign(1, start.index);
      state_[start.index] = kKept;
      for (size_t next = 0; next < members.size(); ++next) {
        AnyNeighbour(members[next], [&](int64_t neighbour) {
          if (state_[neighbour] == kThin) {
            state_[neighbour] = kKept;
            members.push_back(neighbour);
          }
          return false;
        });
      }
      if (members.size() > kSpeckVoxels || vote_.survives[frame_.labels[start.index]] == 0)
        continue;
      for (const int64_t member : members) state_[member] = kSpeck;
    }
  }

  const Frame& frame_;
  const Vote& vote_;
  HostBuffer<uint8_t> state_;
};

}  // namespace

int64_t SmoothLabels(Volume<Label>& labels, std::span<const Seed> seeds, double sigma_voxels,
                     const Progress& progress) {
  CheckCleanupOptions({.smoothing_voxels = sigma_voxels});
  const auto frames = static_cast<double>(labels.shape[kTimeAxis]);
  return cleanup::SumOverFrames(labels, seeds, [&](const Frame& frame) {
    const Vote vote = HoldVote(frame, sigma_voxels,
                               progress.Part(frame.time / frames, (frame.time + 1) / frames));
    const Veto veto(frame, vote, static_cast<int>(std::ceil(kBumpSigmas * sigma_voxels)));
    int64_t changed = 0;
    for (const Overturned voxel : vote.overturned) {
      if (veto.Keeps(voxel.index)) continue;
      frame.labels[voxel.index] = voxel.winner;
      ++changed;
    }
    return changed;
  });
}

}  // namespace tomoseg
