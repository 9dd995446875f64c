#include "engine/vertebra/spine.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "engine/vertebra/candidates.h"
#include "engine/vertebra/chain.h"
#include "engine/vertebra/prediction.h"
#include "engine/vertebra/tidy.h"

namespace tomoseg {
namespace vertebra {
namespace {

constexpr std::array<View, 1> kSearchViews = {{{1.7}}};
/// The close look reaches well past the chain's ends, for vertebrae that the search missed.
constexpr Vec3 kCloseMarginMm = {15, 15, 60};
/// Air around the scan, so that its edge looks to the network as it did in training.
constexpr Vec3 kAirMarginMm = {6, 6, 6};
constexpr double kBallotSpacingMm = 2;
constexpr double kMostStrayMm3 = 1500;
constexpr double kThickestTrainedSliceMm = 5.5;

/// Small vertebrae have thin gaps between them, and are magnified as they were in training.
std::array<View, 4> CloseViews(double typical_size_mm) {
  constexpr double kLumbarSizeMm = 36, kLeastScale = 0.87;
  const double scale = std::clamp(typical_size_mm / kLumbarSizeMm, kLeastScale, 1.0);
  return {{{1.47 * scale}, {1.41 * scale, true}, {1.35 * scale}, {1.3 * scale, true}}};
}

double MedianSizeMm(std::vector<Candidate> chain) {
  std::ranges::sort(chain, {}, &Candidate::volume_mm3);
  return chain[chain.size() / 2].SizeMm();
}

Bounds FieldOfView(const VolumeInfo& ct) {
  return Region::Of(ct.shape).bounds().Mapped(ct.geometry.to_patient).Grown(kAirMarginMm);
}

/// Calls `body` with consecutive slabs of `region`, and reports after each.
template <typename Body>
void InSlabs(const Region& region, const Progress& progress, const Body& body) {
  constexpr int64_t kSlabVoxels = 1 << 20;
  const Shape shape = region.shape();
  const int64_t planes = 1 + kSlabVoxels / std::max<int64_t>(shape.Stride(2), 1);
  for (Region slab = region; slab.begin[2] < region.end[2]; slab.begin[2] += planes) {
    slab.end[2] = std::min(slab.begin[2] + planes, region.end[2]);
    body(slab);
    progress.Report(static_cast<double>(slab.end[2] - region.begin[2]) / shape[2]);
  }
}

std::vector<Candidate> HoldElection(const Prediction& prediction, const Progress& progress) {
  const Bounds& box_mm = prediction.box_mm();
  const Point counts = Nearest((box_mm.high - box_mm.low) * (1 / kBallotSpacingMm));
  std::vector<std::vector<Ballot>> by_row(counts[1] * counts[2]);
  InSlabs({.end = counts}, progress, [&](const Region& slab) {
    ForEachPointInParallel(slab, [&](const Point& at) {
      const Vec3 point_mm = box_mm.low + ToVec3(at) * kBallotSpacingMm;
      if (const auto vote_mm = prediction.VoteAt(point_mm)) {
        by_row[at[2] * counts[1] + at[1]].push_back({point_mm, *vote_mm});
      }
    });
  });
  std::vector<Ballot> ballots;
  for (const auto& row : by_row) ballots.insert(ballots.end(), row.begin(), row.end());
  return FindCandidates(ballots, std::pow(kBallotSpacingMm, 3));
}

Bounds BoundsOf(std::span<const Candidate> chain) {
  Bounds bounds_mm;
  for (const Candidate& member : chain) {
    bounds_mm.Include(member.bounds_mm.low);
    bounds_mm.Include(member.bounds_mm.high);
  }
  return bounds_mm;
}

/// Gives each voxel the position in `chain`, from 1, of the candidate that it votes for.
void Paint(const Prediction& prediction, std::span<const Candidate> chain,
           std::span<const Candidate> left_out, Volume<Label>& labels, const Progress& progress) {
  // Other bones keep their voxels. A few stray votes more likely belong to the nearest vertebra.
  std::vector<Candidate> candidates(chain.begin(), chain.end());
  std::ranges::copy_if(left_out, std::back_inserter(candidates),
                       [](const Candidate& other) { return other.volume_mm3 > kMostStrayMm3; });
  const Affine& to_patient = labels.geometry.to_patient;
  const Bounds box_mm = BoundsOf(chain).Grown(Vec3{2, 2, 2} * kBallotSpacingMm);
  const Region region = Region::Inside(box_mm.Mapped(to_patient.Inverse()), labels.shape);
  InSlabs(region, progress, [&](const Region& slab) {
    ForEachPointInParallel(slab, [&](const Point& at) {
      const std::optional<Vec3> vote_mm = prediction.VoteAt(to_patient(ToVec3(at)));
      if (!vote_mm) return;
      const std::optional<size_t> i = CandidateFor(candidates, *vote_mm);
      if (i && *i < chain.size()) labels[at] = *i + 1;
    });
  });
}

/// Paints the chain into `labels`, and returns the candidates that it leaves out.
std::vector<Candidate> FindVertebrae(Network& network, const VolumeView& ct, Volume<Label>& labels,
                                     const Progress& progress) {
  std::vector<Candidate> seen =
      HoldElection(Prediction(network, ct, FieldOfView(ct), kSearchViews, progress.Part(0, 0.35)),
                   progress.Part(0.35, 0.4));
  const std::vector<Candidate> rough_chain = ChooseChain(seen);
  if (rough_chain.empty()) return seen;

  const Bounds box_mm = BoundsOf(rough_chain).Grown(kCloseMarginMm).Within(FieldOfView(ct));
  const Prediction close(network, ct, box_mm, CloseViews(MedianSizeMm(rough_chain)),
                         progress.Part(0.4, 0.87));
  std::vector<Candidate> left_out = HoldElection(close, progress.Part(0.87, 0.9));
  const std::vector<Candidate> chain = ChooseChain(left_out);
  std::erase_if(left_out, [&](const Candidate& candidate) {
    return std::ranges::count(chain, candidate.centre_mm, &Candidate::centre_mm) > 0;
  });
  if (!chain.empty()) Paint(close, chain, left_out, labels, progress.Part(0.9, 1));

  std::ranges::copy_if(seen, std::back_inserter(left_out), [&](const Candidate& rough) {
    return !box_mm.Contains((rough.bounds_mm.low + rough.bounds_mm.high) * 0.5);
  });
  return left_out;
}

std::string LeftOutNote(double volume_mm3, Vec3 at_mm, std::string_view reason) {
  return fmt::format(
      "{:.0f} ml of bone at ({:.0f}, {:.0f}, {:.0f}) mm may be a vertebra, but was left out: {}.",
      volume_mm3 / 1000, at_mm.x, at_mm.y, at_mm.z, reason);
}

/// Empties a result that is just one or two pieces without a body. At a scan's edge, the base of
/// the skull can pass for such a piece.
void DropIfUnproven(Spine& spine) {
  const auto has_body = [](const Vertebra& vertebra) {
    return vertebra.marrow_hu || std::ranges::count(vertebra.doubts, Doubt::kImplant) > 0;
  };
  if (spine.vertebrae.size() > 2 || std::ranges::any_of(spine.vertebrae, has_body)) return;
  for (const Vertebra& piece : spine.vertebrae) {
    spine.notes.push_back(LeftOutNote(piece.volume_mm3, piece.centroid_mm,
                                      "the scan shows no vertebral body to prove it"));
  }
  spine.vertebrae.clear();
  spine.labels = Volume<Label>::Zeros(spine.labels.shape, spine.labels.geometry);
}

}  // namespace
}  // namespace vertebra

int64_t SpineMemoryBytes(const VolumeInfo& ct) {
  using vertebra::Prediction;
  constexpr int64_t kNetworkAndTileBytes = int64_t{400} << 20;
  // Pieces of one vertebra are listed voxel by voxel, in vectors that grow by doubling.
  constexpr double kLargestVertebraMm3 = 150e3;
  const auto listed = static_cast<int64_t>(
      std::min<double>(kLargestVertebraMm3 / ct.geometry.VoxelVolumeMm3(), ct.shape.Count()));
  const Bounds field_mm = vertebra::FieldOfView(ct);
  constexpr Bounds kWidestSpineMm = {.low = {}, .high = {300, 300, 1000}};
  const Bounds close_mm = Bounds{{}, field_mm.high - field_mm.low}.Within(kWidestSpineMm);
  return kNetworkAndTileBytes + ct.shape.Count() * sizeof(Label) +
         std::max({Prediction::Bytes(field_mm, vertebra::kSearchViews),
                   Prediction::Bytes(close_mm, vertebra::CloseViews(0)),
                   3 * listed * int64_t{sizeof(Point)}});
}

Spine SegmentSpine(Network& network, const VolumeView& ct, const SpineOptions& options,
                   const Progress& progress) {
  CheckOptions(options);
  CheckIsCt(ct);
  Spine spine = {Volume<Label>::Zeros(ct.shape, ct.geometry)};
  const auto left_out = vertebra::FindVertebrae(network, ct, spine.labels, progress.Part(0, 0.9));
  vertebra::Tidy(spine.labels, progress.Part(0.9, 0.95));
  spine.vertebrae = MeasureVertebrae(ct, spine.labels, progress.Part(0.95, 1));
  vertebra::DropIfUnproven(spine);
  NameVertebrae(ct, options, spine);

  for (const vertebra::Candidate& candidate : left_out) {
    if (!IsConvincing(candidate)) continue;
    spine.notes.push_back(vertebra::LeftOutNote(candidate.volume_mm3, candidate.centre_mm,
                                                "it is out of line with the spine"));
  }
  const Geometry& grid = ct.geometry;
  const double slice_mm = std::max({grid.SpacingMm(0), grid.SpacingMm(1), grid.SpacingMm(2)});
  if (slice_mm > vertebra::kThickestTrainedSliceMm) {
    spine.notes.push_back(fmt::format(
        "The slices are {:.3g} mm apart, more than the network was trained for: check the result.",
        slice_mm));
  }
  return spine;
}

}  // namespace tomoseg
