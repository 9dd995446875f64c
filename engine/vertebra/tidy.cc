#include "engine/vertebra/tidy.h"

#include <algorithm>
#include <map>
#include <span>

#include "engine/ops/components.h"

namespace tomoseg::vertebra {
namespace {

/// A piece of more than this share of the largest is an arch that came loose, and stays.
constexpr double kLargestStrayShare = 0.12;
/// The share of a piece's surface that must touch another vertebra for the piece to join it.
constexpr double kLeaningShare = 0.12;
constexpr double kLargestSpeckMm3 = 150;

/// The label that a loose piece of the vertebra `label` should have.
Label OwnerOf(std::span<const Point> piece, Label label, const Volume<Label>& labels) {
  std::map<Label, int64_t> faces_by_label;
  int64_t faces = 0;
  bool cut_by_scan = false;
  for (const Point& at : piece) {
    ForEachNeighbour(at, [&](const Point& neighbour, int /*axis*/) {
      if (!labels.shape.Contains(neighbour)) {
        cut_by_scan = true;
      } else if (labels[neighbour] != label) {
        ++faces;
        if (labels[neighbour] != 0) ++faces_by_label[labels[neighbour]];
      }
    });
  }
  const auto most = std::ranges::max_element(faces_by_label, {}, [](auto& e) { return e.second; });
  const bool touches = most != faces_by_label.end();
  if (piece.size() * labels.geometry.VoxelVolumeMm3() <= kLargestSpeckMm3) {
    return touches ? most->first : 0;
  }
  // A piece at the scan's edge may well join its vertebra outside.
  return touches && !cut_by_scan && most->second >= kLeaningShare * faces ? most->first : label;
}

void SettleLoosePieces(Label label, const Region& region, Volume<Label>& labels) {
  const auto pieces = Components(region, [&](const Point& at) { return labels[at] == label; });
  for (const std::vector<Point>& piece : pieces) {
    if (piece.size() > kLargestStrayShare * pieces.front().size()) continue;
    const Label owner = OwnerOf(piece, label, labels);
    for (const Point& at : piece) labels[at] = owner;
  }
}

void FillCavities(Label label, const Region& region, Volume<Label>& labels) {
  // Only a voxel with the vertebra before and after it in its row can be in a cavity.
  Region row = region;
  auto between = Volume<uint8_t>::Zeros(region.shape());
  const auto local = [&](const Point& at) {
    return Point{at[0] - region.begin[0], at[1] - region.begin[1], at[2] - region.begin[2], 0};
  };
  row.end[0] = row.begin[0] + 1;
  ForEachPoint(row, [&](const Point& start) {
    const std::span<const Label> voxels(&labels[start], region.shape()[0]);
    const int64_t first = std::ranges::find(voxels, label) - voxels.begin();
    const int64_t last = voxels.rend() - std::ranges::find(voxels.rbegin(), voxels.rend(), label);
    for (int64_t x = first; x < last; ++x) (&between[local(start)])[x] = voxels[x] != label;
  });
  const auto is_between = [&](const Point& at) {
    return between.shape.Contains(local(at)) && between[local(at)] != 0;
  };
  for (const std::vector<Point>& hollow : Components(region, is_between)) {
    bool enclosed = true;
    for (const Point& at : hollow) {
      ForEachNeighbour(at, [&](const Point& next, int /*axis*/) {
        enclosed &= is_between(next) || (labels.shape.Contains(next) && labels[next] == label);
      });
    }
    if (!enclosed) continue;
    for (const Point& at : hollow) labels[at] = label;
  }
}

}  // namespace

void Tidy(Volume<Label>& labels, const Progress& progress) {
  const std::map<Label, Region> regions = LabelRegions(labels);
  double done = 0;
  for (const auto& [label, region] : regions) {
    SettleLoosePieces(label, region, labels);
    FillCavities(label, region, labels);
    progress.Report(++done / regions.size());
  }
}

}  // namespace tomoseg::vertebra
