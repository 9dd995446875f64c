// Compares carving with the paper's K-means baseline, on scans with reference labels.
//
//   carving_benchmark CASE_FOLDER...
//
// Each folder holds image.nii.gz, truth.nii.gz and a case.json that lists the "scored" labels.

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <ctime>
#include <filesystem>
#include <fstream>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "engine/cpu/executor.h"
#include "engine/vertebra/carving/carving.h"
#include "engine/vertebra/carving/chain_model.h"
#include "engine/vertebra/carving/marrow.h"
#include "engine/vertebra/carving/paste.h"
#include "tests/support/volumes.h"

namespace tomoseg::carving {
namespace {

constexpr double kBoxMarginMm = 3;

/// The bounding box of a label along the scan's axes, with a margin.
VertebraBox BoxAround(const Volume<Label>& truth, Label label) {
  Vec3 low = ToVec3(truth.shape.size);
  Vec3 high;
  for (int64_t i = 0; i < truth.shape.Count(); ++i) {
    if (truth.voxels[i] != label) continue;
    const Vec3 at = ToVec3(truth.shape.At(i));
    for (int axis = 0; axis < 3; ++axis) {
      const double reach = 0.5 + kBoxMarginMm / truth.geometry.SpacingMm(axis);
      low[axis] = std::min(low[axis], at[axis] - reach);
      high[axis] = std::max(high[axis], at[axis] + reach);
    }
  }
  Affine to_index = Affine::Scaling(high - low);
  to_index.origin = low;
  return {truth.geometry.to_patient * to_index, label};
}

/// The paper's baseline: two classes of grey value in each box. It shares the chain's window, so
/// that air does not defeat it, and carving's rule for voxels that several boxes claim.
Volume<Label> KMeans(const VolumeView& ct, std::span<const VertebraBox> boxes, bool fill_marrow) {
  CpuExecutor executor;
  const Batch batch(executor, GridsOf(boxes));
  const auto images = Resample(batch, ct);
  std::vector<Level> thresholds;
  for (const BoxGrid& grid : batch.grids()) {
    std::vector<uint32_t> histogram(kLevelCount);
    for (int64_t i = 0; i < grid.Voxels(); ++i) {
      const bool scanned = images.scanned[grid.first_row + i / grid.nx][i % grid.nx];
      histogram[LevelOf(images.hu[grid.first_voxel + i])] += scanned;
    }
    thresholds.push_back(KMeansThreshold(histogram));
  }
  auto bone = batch.MaskOf([&](const RowSite& at) {
    return BitRow::Where(at.grid.nx, [&](int x) {
      return LevelOf(images.hu[at.Voxel() + x]) >= thresholds[at.box];
    });
  });
  if (fill_marrow) bone = FillMarrow(batch, bone);
  return Paste(batch, bone, ct, boxes, {});
}

/// Sums over vertebrae.
struct Score {
  double dice = 0, seconds = 0, cpu_seconds = 0;

  void operator+=(const Score& other) {
    dice += other.dice;
    seconds += other.seconds;
    cpu_seconds += other.cpu_seconds;
  }
};

template <typename Method>
Score Measure(const Volume<Label>& truth, std::span<const VertebraBox> boxes, const Method& run) {
  const auto start = std::chrono::steady_clock::now();
  const std::clock_t cpu_start = std::clock();
  const Volume<Label> result = run();
  Score score{
      .seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count(),
      .cpu_seconds = static_cast<double>(std::clock() - cpu_start) / CLOCKS_PER_SEC};
  for (const VertebraBox& box : boxes) {
    double both = 0;
    for (int64_t i = 0; i < truth.shape.Count(); ++i) {
      both += truth.voxels[i] == box.label && result.voxels[i] == box.label;
    }
    score.dice += 2 * both /
                  (std::ranges::count(truth.voxels, box.label) +
                   std::ranges::count(result.voxels, box.label));
  }
  return score;
}

struct Comparison {
  int vertebrae = 0;
  Score carving, k_means, k_means_filled;

  void operator+=(const Comparison& other) {
    vertebrae += other.vertebrae;
    carving += other.carving;
    k_means += other.k_means;
    k_means_filled += other.k_means_filled;
  }

  void Print(const std::string& name) const {
    fmt::print("{:<18}{:>3}", name, vertebrae);
    for (const Score& score : {carving, k_means, k_means_filled}) {
      fmt::print("{:>10.3f}{:>7.3f}{:>7.3f}", score.dice / vertebrae, score.seconds / vertebrae,
                 score.cpu_seconds / vertebrae);
    }
    fmt::print("\n");
  }
};

Comparison Compare(const std::filesystem::path& folder) {
  const auto image = ReadVolume<int16_t>(folder / "image.nii.gz");
  const auto truth = ReadVolume<Label>(folder / "truth.nii.gz");
  const auto facts = nlohmann::json::parse(std::ifstream(folder / "case.json"));
  std::vector<VertebraBox> boxes;
  for (const Label label : facts.at("scored")) boxes.push_back(BoxAround(truth, label));
  CpuExecutor executor;
  const VolumeView ct = image.View();
  return {static_cast<int>(boxes.size()),
          Measure(truth, boxes, [&] { return CarveVertebrae(executor, ct, boxes, {}); }),
          Measure(truth, boxes, [&] { return KMeans(ct, boxes, /*fill_marrow=*/false); }),
          Measure(truth, boxes, [&] { return KMeans(ct, boxes, /*fill_marrow=*/true); })};
}

void Run(std::span<char*> folders) {
  fmt::print("{:<21}{:>24}{:>24}{:>24}\n", "Mean of a vertebra", "carving", "K-means",
             "K-means, filled");
  fmt::print("{0:<18}{1:>3}{2}{2}{2}\n", "case", "n", "      Dice      s  CPU s");
  Comparison all;
  for (const char* folder : folders) {
    const Comparison comparison = Compare(folder);
    comparison.Print(std::filesystem::canonical(folder).filename());
    all += comparison;
  }
  all.Print("all");
}

}  // namespace
}  // namespace tomoseg::carving

int main(int argc, char** argv) {
  if (argc < 2) {
    std::fputs("usage: carving_benchmark CASE_FOLDER...\n", stderr);
    return 2;
  }
  try {
    tomoseg::carving::Run({argv + 1, argv + argc});
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
