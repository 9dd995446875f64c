#include "engine/shape/endings.h"

#include <algorithm>
#include <cstdint>
#include <map>
#include <span>
#include <vector>

#include "engine/shape/gaussian.h"

namespace tomoseg::shapes {
namespace {

/// The indices of some voxels of one label, and of those around them.
struct Piece {
  Label label = 0;
  std::vector<int64_t> inside;
  std::vector<int64_t> around;
};

std::vector<Piece> PiecesOf(RasterView<const Label> labels) {
  constexpr int kRingVoxels = 3;
  const Shape shape = labels.shape();
  std::vector<Piece> pieces;
  std::vector<bool> taken(shape.Count());
  std::vector<int64_t> last_reached_from(shape.Count(), -1);
  for (int64_t first = 0; first < shape.Count(); ++first) {
    if (labels[first] == 0 || taken[first]) continue;
    Piece& piece = pieces.emplace_back(Piece{.label = labels[first], .inside = {first}});
    last_reached_from[first] = first;
    const auto spread = [&](int64_t from, bool within) {
      ForEachNeighbour(shape.At(from), [&](const Point& at, int /*axis*/) {
        if (!shape.Contains(at)) return;
        const int64_t index = shape.Index(at);
        if (last_reached_from[index] == first) return;
        last_reached_from[index] = first;
        if (labels[index] != piece.label) return piece.around.push_back(index);
        if (within) piece.inside.push_back(index);
      });
    };
    // Both lists grow while they are gone through.
    size_t next = 0;
    while (next < piece.inside.size()) {
      taken[piece.inside[next]] = true;
      spread(piece.inside[next++], true);
    }
    next = 0;
    for (int layer = 1; layer < kRingVoxels; ++layer) {
      for (const size_t end = piece.around.size(); next < end; ++next) {
        spread(piece.around[next], false);
      }
    }
  }
  return pieces;
}

/// How a label differed from its surroundings in the start slice.
class Look {
 public:
  Look(const Piece& whole, RasterView<const Grey> grey)
      : inside_(Fit(whole.inside, grey)),
        around_(Fit(whole.around, grey)),
        start_contrast_(Contrast(whole, grey)) {}

  /// Never true of a label that did not stand out to begin with.
  bool HasFaded(const Piece& piece, RasterView<const Grey> grey) const {
    constexpr float kLeastContrast = 0.25F;
    constexpr float kFadedShare = 0.1F;
    return start_contrast_ > kLeastContrast &&
           Contrast(piece, grey) < kFadedShare * start_contrast_;
  }

 private:
  static Gaussian Fit(std::span<const int64_t> voxels, RasterView<const Grey> grey) {
    Moments moments = {};
    for (const int64_t index : voxels) moments.Add(Moments::Of(grey[index]));
    return Gaussian::Fit(moments);
  }

  /// How much more the piece looks like the label than its surroundings do.
  double Contrast(const Piece& piece, RasterView<const Grey> grey) const {
    const auto mean_evidence = [&](std::span<const int64_t> voxels) {
      double sum = 0;
      for (const int64_t index : voxels) sum += Evidence(grey[index], inside_, around_);
      return sum / static_cast<double>(std::max<size_t>(voxels.size(), 1));
    };
    return mean_evidence(piece.inside) - mean_evidence(piece.around);
  }

  Gaussian inside_;
  Gaussian around_;
  double start_contrast_;
};

std::map<Label, Look> LooksOf(RasterView<const Grey> grey, RasterView<const Label> labels) {
  std::map<Label, Piece> wholes;
  for (const Piece& piece : PiecesOf(labels)) {
    Piece& whole = wholes[piece.label];
    whole.inside.insert(whole.inside.end(), piece.inside.begin(), piece.inside.end());
    whole.around.insert(whole.around.end(), piece.around.begin(), piece.around.end());
  }
  std::map<Label, Look> looks;
  for (const auto& [label, whole] : wholes) looks.try_emplace(label, whole, grey);
  return looks;
}

Label CommonestLabel(std::span<const int64_t> voxels, RasterView<const Label> labels) {
  std::map<Label, int64_t> counts;
  for (const int64_t index : voxels) ++counts[labels[index]];
  return std::ranges::max_element(counts, {}, [](const auto& entry) { return entry.second; })
      ->first;
}

}  // namespace

void EndFadedPieces(RasterView<const Grey> start_grey, RasterView<const Label> start_labels,
                    RasterView<const Grey> grey, RasterView<Label> labels) {
  const std::map<Label, Look> looks = LooksOf(start_grey, start_labels);
  for (const Piece& piece : PiecesOf(labels)) {
    const auto look = looks.find(piece.label);
    if (look == looks.end() || piece.around.empty()) continue;
    if (!look->second.HasFaded(piece, grey)) continue;
    const Label heir = CommonestLabel(piece.around, labels);
    for (const int64_t index : piece.inside) labels[index] = heir;
  }
}

}  // namespace tomoseg::shapes
