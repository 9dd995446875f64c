#include "engine/cleanup/vote.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <numbers>
#include <numeric>

#include "engine/cpu/executor.h"
#include "engine/ops/region.h"

namespace tomoseg::cleanup {
namespace {

/// For each axis, a Gaussian's weights from its centre outwards.
using Kernel = std::array<std::vector<float>, 3>;

Kernel Gaussian(const Frame& frame, double sigma_voxels) {
  constexpr double kSigmas = 2.75;
  double finest = INFINITY;
  for (int axis = 0; axis < 3; ++axis) {
    if (frame.shape[axis] > 1) finest = std::min(finest, frame.spacing_mm[axis]);
  }
  Kernel kernel;
  for (int axis = 0; axis < 3; ++axis) {
    std::vector<float>& weights = kernel[axis] = {1};
    if (frame.shape[axis] == 1) continue;
    const double sigma = sigma_voxels * finest / frame.spacing_mm[axis];
    for (int i = 1; i <= std::lround(kSigmas * sigma); ++i) {
      weights.push_back(static_cast<float>(std::exp(-i * i / (2 * sigma * sigma))));
    }
    const float sum = 2 * std::accumulate(weights.begin(), weights.end(), 0.0F) - 1;
    for (float& weight : weights) weight /= sum;
  }
  return kernel;
}

/// Convolve works on so many values at once, and may read and write as far past its last.
constexpr int64_t kBlock = 32;

void Convolve(const float* in, int64_t stride, std::span<const float> weights, int64_t count,
              float* out) {
  WithBestVectors([=] {
    for (int64_t first = 0; first < count; first += kBlock) {
      std::array<float, kBlock> sums;
      for (int i = 0; i < kBlock; ++i) sums[i] = weights[0] * in[first + i];
      for (int64_t k = 1; k < std::ssize(weights); ++k) {
        const float* before = in + first - k * stride;
        const float* after = in + first + k * stride;
        for (int i = 0; i < kBlock; ++i) sums[i] += weights[k] * (before[i] + after[i]);
      }
      std::ranges::copy(sums, out + first);
    }
  });
}

/// Holds the vote in one box of the frame after another, in memory that fits a cache. A box's
/// labels are copied with a halo as wide as the kernels, and only those found there are blurred.
class TileVote {
 public:
  TileVote(const Frame& frame, double sigma_voxels)
      : frame_(frame),
        narrow_(Gaussian(frame, sigma_voxels)),
        wide_(Gaussian(frame, std::numbers::sqrt2 * sigma_voxels)) {
    for (int axis = 0; axis < 3; ++axis) {
      halo_[axis] = std::ssize(wide_[axis]) - 1;
      tile_.size[axis] =
          std::min(frame.shape[axis], std::max<int64_t>(axis == 0 ? 64 : 32, 3 * halo_[axis]));
      padded_.size[axis] = tile_[axis] + 2 * halo_[axis];
      tiles_.size[axis] = (frame.shape[axis] + tile_[axis] - 1) / tile_[axis];
    }
  }

  int64_t tile_count() const { return tiles_.Count(); }

  /// Appends to `overturned`, and sets flags in `survives`, which other threads share.
  void Hold(int64_t tile, std::vector<Overturned>& overturned, uint8_t* survives) {
    const auto note_survivor = [&](Label label) {
      if (CpuExecutor::Atomics::Peek(&survives[label]) != 0) return;
      CpuExecutor::Atomics::Exchange(&survives[label], uint8_t{1});
    };
    Region region;
    for (int axis = 0; axis < 3; ++axis) {
      region.begin[axis] = tiles_.At(tile)[axis] * tile_[axis];
      region.end[axis] = std::min(region.begin[axis] + tile_[axis], frame_.shape[axis]);
    }
    CopyLabels(region.begin);
    const std::map<Label, Span> present = LabelsPresent();
    if (present.size() == 1) return note_survivor(labels_[0]);
    FindWinners(present);
    ForEachPoint(Region::Of(region.shape()), [&](const Point& at) {
      const int64_t index = frame_.shape.Index(region.Absolute(at));
      const Label winner = winners_[tile_.Index(at)];
      if (winner == frame_.labels[index]) return note_survivor(winner);
      overturned.push_back({static_cast<uint64_t>(index), winner});
    });
  }

 private:
  /// Where a label is in `labels_`.
  struct Span {
    int64_t voxels = 0;
    int64_t first_plane = 0;
    int64_t last_plane = 0;
  };

  void CopyLabels(const Point& corner) {
    const Shape& shape = frame_.shape;
    labels_.resize(padded_.Count());
    const auto inside = [&](int axis, int64_t padded) {
      return std::clamp<int64_t>(corner[axis] - halo_[axis] + padded, 0, shape[axis] - 1);
    };
    const int64_t first = inside(0, 0);
    const int64_t last = inside(0, padded_[0] - 1);
    const int64_t before = first - (corner[0] - halo_[0]);
    for (int64_t z = 0; z < padded_[2]; ++z) {
      for (int64_t y = 0; y < padded_[1]; ++y) {
        const Label* from = frame_.labels + shape.Index({0, inside(1, y), inside(2, z), 0});
        Label* row = &labels_[padded_.Index({0, y, z, 0})];
        Label* rest =
            std::copy(from + first, from + last + 1, std::fill_n(row, before, from[first]));
        std::fill(rest, row + padded_[0], from[last]);
      }
    }
  }

  std::map<Label, Span> LabelsPresent() const {
    std::map<Label, Span> present;
    const int64_t plane = padded_.Stride(2);
    for (auto run = labels_.begin(); run != labels_.end();) {
      const auto next = std::find_if(run, labels_.end(), [&](Label l) { return l != *run; });
      Span& span = present[*run];
      if (span.voxels == 0) span.first_plane = (run - labels_.begin()) / plane;
      span.last_plane = (next - 1 - labels_.begin()) / plane;
      span.voxels += next - run;
      run = next;
    }
    return present;
  }

  /// The votes sum to 1, so the commonest label gets what the others leave.
  void FindWinners(const std::map<Label, Span>& present) {
    const Label commonest =
        std::ranges::max_element(present, {}, [](const auto& p) { return p.second.voxels; })->first;
    winners_.assign(tile_.Count(), commonest);
    best_.assign(tile_.Count(), 0);
    rest_.assign(tile_.Count(), 1);
    mask_.resize(padded_.Count() + kBlock);
    for (const auto& [label, span] : present) {
      if (label == commonest) continue;
      std::ranges::transform(labels_, mask_.begin(),
                             [label](Label l) { return l == label ? 1.0F : 0.0F; });
      const int64_t end = std::min(span.last_plane + 1, tile_[2]);
      for (int64_t z = std::max<int64_t>(span.first_plane - 2 * halo_[2], 0); z < end; ++z) {
        BlurPlane(narrow_, z, near_);
        BlurPlane(wide_, z, far_);
        Count(label, z);
      }
    }
    for (size_t i = 0; i < winners_.size(); ++i) {
      if (rest_[i] >= best_[i]) winners_[i] = commonest;
    }
  }

  /// Plane `z` of the tile, from `mask_`.
  void BlurPlane(const Kernel& kernel, int64_t z, std::vector<float>& out) {
    const int64_t width = padded_[0];
    const int64_t plane = padded_.Stride(2);
    along_z_.resize(plane + 2 * kBlock);
    along_y_.resize(plane + 2 * kBlock);
    out.resize(tile_.Stride(2) + kBlock);
    Convolve(&mask_[(z + halo_[2]) * plane], plane, kernel[2], plane, along_z_.data());
    Convolve(&along_z_[halo_[1] * width], width, kernel[1], tile_[1] * width, along_y_.data());
    for (int64_t y = 0; y < tile_[1]; ++y) {
      Convolve(&along_y_[y * width + halo_[0]], 1, kernel[0], tile_[0], &out[y * tile_[0]]);
    }
  }

  void Count(Label label, int64_t z) {
    constexpr float kExtrapolation = 1 / (std::numbers::sqrt2_v<float> - 1);
    const int64_t plane = tile_.Stride(2);
    float* best = &best_[z * plane];
    float* rest = &rest_[z * plane];
    Label* winners = &winners_[z * plane];
    for (int64_t i = 0; i < plane; ++i) {
      const float votes = near_[i] + kExtrapolation * (near_[i] - far_[i]);
      rest[i] -= votes;
      if (votes <= best[i]) continue;
      best[i] = votes;
      winners[i] = label;
    }
  }

  const Frame& frame_;
  Kernel narrow_;
  Kernel wide_;
  Point halo_{};
  Shape tile_;
  Shape padded_;
  Shape tiles_;

  /// With the halo.
  std::vector<Label> labels_;
  std::vector<float> mask_;
  /// One plane.
  std::vector<float> along_z_, along_y_, near_, far_;
  /// The tile.
  std::vector<Label> winners_;
  std::vector<float> best_, rest_;
};

}  // namespace

Vote HoldVote(const Frame& frame, double sigma_voxels, const Progress& progress) {
  constexpr int64_t kTilesAtOnce = 512;
  const int64_t tiles = TileVote(frame, sigma_voxels).tile_count();
  Vote vote;
  for (int64_t first = 0; first < tiles; first += kTilesAtOnce) {
    std::vector<std::vector<Overturned>> by_tile(std::min(kTilesAtOnce, tiles - first));
    ParallelRanges(std::ssize(by_tile), [&](int64_t begin, int64_t end) {
      TileVote tile_vote(frame, sigma_voxels);
      for (int64_t i = begin; i < end; ++i)
        tile_vote.Hold(first + i, by_tile[i], vote.survives.data());
    });
    for (const auto& some : by_tile)
      vote.overturned.insert(vote.overturned.end(), some.begin(), some.end());
    progress.Report(static_cast<double>(first + std::ssize(by_tile)) / tiles);
  }
  return vote;
}

}  // namespace tomoseg::cleanup
