#include "engine/seeds/projection.h"

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <functional>
#include <numeric>
#include <set>

#include "engine/core/random.h"
#include "engine/ops/region.h"

namespace tomoseg {
namespace {

constexpr size_t kMostSamples = 8192;
/// Those with the most samples count.
constexpr size_t kMostLabels = 256;
/// Each label is to be told from so many of the nearest.
constexpr size_t kNeighbours = 8;

using Vector = std::vector<double>;
using Matrix = std::vector<Vector>;

double Inner(const Vector& a, const Vector& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

double Form(const Vector& a, const Matrix& matrix, const Vector& b) {
  double sum = 0;
  for (size_t row = 0; row < a.size(); ++row) sum += a[row] * Inner(matrix[row], b);
  return sum;
}

Vector Plus(Vector a, double factor, const Vector& b) {
  for (size_t i = 0; i < a.size(); ++i) a[i] += factor * b[i];
  return a;
}

Matrix Zeros(size_t size) { return {size, Vector(size)}; }

/// One label's voxels, in the space of the channels and in the image.
struct Cloud {
  Label label = 0;
  double count = 0;
  Vector mean;
  Matrix covariance;
  Bounds bounds;
};

Cloud CloudOf(std::span<const VolumeView> channels, Label label, std::span<const int64_t> indices) {
  const size_t size = channels.size();
  Cloud cloud = {label, static_cast<double>(indices.size()), Vector(size), Zeros(size)};
  Matrix colours;
  for (const int64_t index : indices) {
    Vector& colour = colours.emplace_back();
    for (const VolumeView& channel : channels) colour.push_back(channel.Value(index));
    cloud.mean = Plus(cloud.mean, 1 / cloud.count, colour);
    cloud.bounds.Include(ToVec3(channels[0].shape.At(index)));
  }
  for (const Vector& colour : colours) {
    const Vector offset = Plus(colour, -1, cloud.mean);
    for (size_t row = 0; row < size; ++row) {
      cloud.covariance[row] =
          Plus(std::move(cloud.covariance[row]), offset[row] / cloud.count, offset);
    }
  }
  return cloud;
}

std::vector<Cloud> CloudsOf(std::span<const VolumeView> channels, const LabelSamples& samples) {
  std::vector<Label> labels(kLabelCount);
  std::iota(labels.begin(), labels.end(), 0);
  std::erase_if(labels, [&](Label label) { return samples.Of(label).empty(); });
  std::ranges::stable_sort(labels, std::greater(), [&](Label l) { return samples.Of(l).size(); });
  std::vector<Cloud> clouds(std::min(labels.size(), kMostLabels));
  for (size_t i = 0; i < clouds.size(); ++i) {
    clouds[i] = CloudOf(channels, labels[i], samples.Of(labels[i]));
  }
  return clouds;
}

/// Draws each covariance towards the mean of all, the more the fewer its samples, and gives it some
/// noise, so that no direction seems perfect. Returns that mean.
Matrix Regularise(std::vector<Cloud>& clouds) {
  constexpr double kNoiseShare = 1e-3;
  const size_t size = clouds[0].mean.size();
  const auto count = static_cast<double>(clouds.size());
  Matrix pooled = Zeros(size);
  for (size_t row = 0; row < size; ++row) {
    double total = 0;
    for (const Cloud& cloud : clouds) {
      total +=
          (cloud.covariance[row][row] + std::pow(cloud.mean[row] - clouds[0].mean[row], 2)) / count;
    }
    // A channel that is the same in all samples gets a weight of next to nothing.
    const bool is_flat = total <= 1e-20 * std::pow(clouds[0].mean[row], 2);
    for (Cloud& cloud : clouds) {
      cloud.covariance[row][row] += is_flat ? FLT_MAX : kNoiseShare * total;
      pooled[row] = Plus(pooled[row], 1 / count, cloud.covariance[row]);
    }
  }
  for (Cloud& cloud : clouds) {
    const double share = 2.0 * size / (2.0 * size + cloud.count);
    for (size_t row = 0; row < size; ++row) {
      Vector& own = cloud.covariance[row];
      own = Plus(own, share, Plus(pooled[row], -1, own));
    }
  }
  return pooled;
}

/// Directions in which `covariance` is 1, and between which it is 0 (Gram and Schmidt).
Matrix WhiteAxes(const Matrix& covariance) {
  Matrix axes = Zeros(covariance.size());
  for (size_t i = 0; i < axes.size(); ++i) {
    Vector axis = axes[i];
    axis[i] = 1;
    for (size_t j = 0; j < i; ++j) axis = Plus(axis, -Form(axis, covariance, axes[j]), axes[j]);
    axes[i] = Plus(axes[i], 1 / std::sqrt(Form(axis, covariance, axis)), axis);
  }
  return axes;
}

/// Puts the cloud in the coordinates of `axes`.
void Whiten(Cloud& cloud, const Matrix& axes) {
  const Cloud given = cloud;
  for (size_t i = 0; i < axes.size(); ++i) {
    cloud.mean[i] = Inner(axes[i], given.mean);
    for (size_t j = 0; j < axes.size(); ++j) {
      cloud.covariance[i][j] = Form(axes[i], given.covariance, axes[j]);
    }
  }
}

double Gap(const Bounds& a, const Bounds& b) {
  Vec3 gap;
  for (int axis = 0; axis < 3; ++axis) {
    gap[axis] = std::max({0.0, a.low[axis] - b.high[axis], b.low[axis] - a.high[axis]});
  }
  return Norm(gap);
}

using Pair = std::pair<size_t, size_t>;

std::set<Pair> NeighbouringPairs(const std::vector<Cloud>& clouds) {
  std::set<Pair> pairs;
  for (size_t a = 0; a < clouds.size(); ++a) {
    std::vector<size_t> others(clouds.size());
    std::iota(others.begin(), others.end(), 0);
    std::erase(others, a);
    std::ranges::stable_sort(others, {},
                             [&](size_t b) { return Gap(clouds[a].bounds, clouds[b].bounds); });
    others.resize(std::min(others.size(), kNeighbours));
    for (const size_t b : others) pairs.insert(std::minmax(a, b));
  }
  return pairs;
}

/// A cloud as it looks along one direction.
struct Gaussian {
  double mean;
  double variance;

  Gaussian(const Cloud& cloud, const Vector& direction)
      : mean(Inner(direction, cloud.mean)),
        variance(Form(direction, cloud.covariance, direction)) {}
};

/// Bhattacharyya's. Means that are d standard deviations apart give d² / 8.
double Distance(Gaussian a, Gaussian b) {
  const double variance = (a.variance + b.variance) / 2;
  return std::pow(a.mean - b.mean, 2) / (8 * variance) +
         std::log(variance / std::sqrt(a.variance * b.variance)) / 2;
}

using Merit = std::function<double(const Vector&)>;

Vector Unit(const Vector& a) { return Plus(Vector(a.size()), 1 / std::sqrt(Inner(a, a)), a); }

/// The nearest direction of locally greatest merit, by ever smaller steps along each axis.
Vector Climb(const Merit& merit, Vector direction) {
  constexpr int kMostSweeps = 60;
  double best = merit(direction);
  double step = 0.5;
  for (int sweep = 0; sweep < kMostSweeps && step > 0.003; ++sweep) {
    const double before = best;
    for (size_t move = 0; move < 2 * direction.size(); ++move) {
      Vector next = direction;
      next[move / 2] += move % 2 == 0 ? step : -step;
      if (const double value = merit(next); value > best) {
        best = value;
        direction = Unit(next);
      }
    }
    if (best == before) step /= 2;
  }
  return direction;
}

/// Climbs from the best few of many directions.
Vector BestDirection(const Merit& merit, size_t size, int climbs) {
  std::vector<std::pair<double, Vector>> starts;
  for (size_t key = 0; key < 16 * size; ++key) {
    Vector direction(size);
    for (size_t i = 0; i < size; ++i) {
      direction[i] = key < size ? static_cast<double>(i == key) : RandomUnit(key, i) - 0.5;
    }
    starts.emplace_back(merit(direction), Unit(direction));
  }
  std::ranges::sort(starts, std::greater());
  starts.resize(climbs);
  for (auto& [value, direction] : starts) {
    direction = Climb(merit, direction);
    value = merit(direction);
  }
  return std::ranges::max(starts).second;
}

/// Whether means that could be over 1.5 standard deviations apart are under 2 apart, and under 0.4
/// times as far as they could be.
bool IsConfused(const Cloud& a, const Cloud& b, const Vector& direction) {
  const Merit distance = [&](const Vector& along) { return Distance({a, along}, {b, along}); };
  if (distance(direction) >= 2.0 * 2.0 / 8) return false;
  const double possible = distance(BestDirection(distance, direction.size(), 1));
  return possible > 1.5 * 1.5 / 8 && distance(direction) < 0.4 * 0.4 * possible;
}

}  // namespace

void LabelSamples::Add(int64_t index, Label label) {
  Sample& sample = by_label_[label];
  const auto is_dropped = [&](int64_t voxel) { return (RandomBits(0, voxel) & sample.mask) != 0; };
  if (is_dropped(index)) return;
  sample.indices.push_back(index);
  if (sample.indices.size() <= kMostSamples) return;
  sample.mask = 2 * sample.mask + 1;
  std::erase_if(sample.indices, is_dropped);
}

Projection LearnProjection(std::span<const VolumeView> channels, const LabelSamples& samples) {
  std::vector<Cloud> clouds = CloudsOf(channels, samples);
  const Matrix axes = WhiteAxes(Regularise(clouds));
  for (Cloud& cloud : clouds) Whiten(cloud, axes);
  const std::set<Pair> pairs = NeighbouringPairs(clouds);
  // Minus the logarithm of the sum of the pairs' bounds, each of which is exp(-distance).
  const Merit merit = [&](const Vector& direction) {
    std::vector<Gaussian> seen;
    seen.reserve(clouds.size());
    for (const Cloud& cloud : clouds) seen.emplace_back(cloud, direction);
    double total = DBL_MAX;
    for (const auto& [a, b] : pairs) {
      const double distance = Distance(seen[a], seen[b]);
      total = std::min(total, distance) - std::log1p(std::exp(-std::abs(total - distance)));
    }
    return total;
  };
  const Vector direction = BestDirection(merit, channels.size(), 6);

  // The sign is free. With this one, a stain that counts most stays bright.
  const double sign =
      std::copysign(1, std::ranges::max(direction, {}, [](double part) { return std::abs(part); }));
  Projection projection = {Vector(channels.size())};
  for (size_t i = 0; i < axes.size(); ++i) {
    projection.weights = Plus(projection.weights, sign * direction[i], axes[i]);
  }
  for (const auto& [a, b] : pairs) {
    if (!IsConfused(clouds[a], clouds[b], direction)) continue;
    projection.confused = std::minmax(clouds[a].label, clouds[b].label);
    break;
  }
  return projection;
}

ProjectedChannels::ProjectedChannels(std::span<const VolumeView> channels,
                                     std::vector<double> weights)
    : channels_(channels),
      weights_(std::move(weights)),
      info_{channels[0].shape, channels[0].geometry, VoxelType::kFloat32} {}

void ProjectedChannels::Read(std::span<std::byte> slab) {
  std::vector<double> sums(slab.size() / sizeof(float));
  for (size_t channel = 0; channel < channels_.size(); ++channel) {
    const double weight = weights_[channel];
    channels_[channel].Visit([&](const auto* voxels) {
      for (size_t i = 0; i < sums.size(); ++i) sums[i] += weight * voxels[next_voxel_ + i];
    });
  }
  std::ranges::transform(sums, reinterpret_cast<float*>(slab.data()), [](double sum) {
    return static_cast<float>(std::clamp<double>(sum, -FLT_MAX, FLT_MAX));
  });
  next_voxel_ += std::ssize(sums);
}

}  // namespace tomoseg
