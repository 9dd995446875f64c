#include "engine/fusion/weights.h"

#include <algorithm>
#include <cmath>

namespace tomoseg::fusion {
namespace {

/// The cues before kBeyond.
constexpr int kFitted = kBeyond;
using Vector = std::array<double, kFitted>;
using Matrix = std::array<Vector, kFitted>;

/// For a positive definite matrix.
Vector Solve(Matrix matrix, Vector right) {
  for (int pivot = 0; pivot < kFitted; ++pivot) {
    for (int row = 0; row < kFitted; ++row) {
      if (row == pivot) continue;
      const double factor = matrix[row][pivot] / matrix[pivot][pivot];
      for (int column = pivot; column < kFitted; ++column)
        matrix[row][column] -= factor * matrix[pivot][column];
      right[row] -= factor * right[pivot];
    }
  }
  for (int row = 0; row < kFitted; ++row) right[row] /= matrix[row][row];
  return right;
}

/// Adds one trial's log-likelihood to its slope and curvature in the weights.
void AddTrial(const Trial& trial, double share, const CueWeights& weights, Vector& slope,
              Matrix& curvature) {
  const Candidates& candidates = trial.candidates;
  const auto labels = std::span(candidates.label).first(candidates.count);
  const int truth = std::ranges::find(labels, trial.truth) - labels.begin();
  if (truth == candidates.count) return;
  std::array<double, Candidates::kMost> chance{};
  double total = 0;
  for (int i = 0; i < candidates.count; ++i)
    total += chance[i] = std::exp(double{candidates.Score(i, weights)});
  Vector mean{};
  for (int i = 0; i < candidates.count; ++i) {
    for (int cue = 0; cue < kFitted; ++cue)
      mean[cue] += chance[i] / total * candidates.cues[i][cue];
  }
  for (int a = 0; a < kFitted; ++a) slope[a] += share * (candidates.cues[truth][a] - mean[a]);
  for (int i = 0; i < candidates.count; ++i) {
    for (int a = 0; a < kFitted; ++a) {
      const double scaled = share * chance[i] / total * (candidates.cues[i][a] - mean[a]);
      for (int b = 0; b < kFitted; ++b)
        curvature[a][b] += scaled * (candidates.cues[i][b] - mean[b]);
    }
  }
}

}  // namespace

CueWeights FitWeights(std::span<const Trial> trials) {
  constexpr int kNewtonSteps = 6;
  double total_cost = 0;
  for (const Trial& trial : trials) total_cost += trial.candidates.count > 1 ? trial.cost : 0;
  if (total_cost == 0) return kUsualWeights;
  // The fewer the trials, the harder the pull.
  const double pull = 0.005 + 2.0 / trials.size();
  CueWeights weights = kUsualWeights;
  for (int step = 0; step < kNewtonSteps; ++step) {
    Vector slope{};
    Matrix curvature{};
    for (int cue = 0; cue < kFitted; ++cue) {
      slope[cue] = pull * (kUsualWeights[cue] - weights[cue]);
      curvature[cue][cue] = pull;
    }
    for (const Trial& trial : trials)
      AddTrial(trial, trial.cost / total_cost, weights, slope, curvature);
    const Vector change = Solve(curvature, slope);
    double gain = 0;
    for (int cue = 0; cue < kFitted; ++cue) gain += change[cue] * slope[cue];
    // A step that promises much has left the range in which the curvature holds.
    const double damping = 1 / std::max(1.0, std::sqrt(10 * gain));
    for (int cue = 0; cue < kFitted; ++cue)
      weights[cue] += static_cast<float>(damping * change[cue]);
  }
  // What misleads on the hidden slices is left out, and not turned round.
  for (const Cue cue : {kWalks, kAppearance}) weights[cue] = std::max(weights[cue], 0.0F);
  return weights;
}

}  // namespace tomoseg::fusion
