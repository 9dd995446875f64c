#include "engine/cleanup/cleanup.h"

#include <gtest/gtest.h>

#include <cmath>
#include <map>
#include <set>

#include "engine/cleanup/vote.h"
#include "engine/ops/region.h"
#include "tests/support/refusal.h"
#include "tests/support/scans.h"

namespace tomoseg {
namespace {

Volume<Label> Copy(const Volume<Label>& labels) {
  return Generate<Label>(
      labels.shape, [&](const Point& at) { return labels[at]; }, labels.geometry);
}

int64_t Differences(const Volume<Label>& a, const Volume<Label>& b) {
  int64_t count = 0;
  for (int64_t i = 0; i < a.shape.Count(); ++i) count += a.voxels[i] != b.voxels[i];
  return count;
}

int64_t Count(const Volume<Label>& labels, Label label) {
  return std::ranges::count(labels.voxels, label);
}

/// Blocks of four labels with noise, in 2D, 3D or 4D, and a seed in every 50th voxel.
struct NoisyBlocks {
  explicit NoisyBlocks(uint64_t key) {
    const Shape shape{{20, 17, key % 3 == 0 ? 1 : 9, key % 3 == 2 ? 2 : 1}};
    labels = Generate<Label>(
        shape,
        [&](const Point& at) {
          if (NoiseAt(at, key) < 0.08) return static_cast<int>(4 * NoiseAt(at, key + 1));
          return static_cast<int>(4 * NoiseAt({at[0] / 6, at[1] / 5, at[2] / 4, at[3]}, key + 2));
        },
        {Affine::Scaling({1, 2, key % 2 == 0 ? 1.0 : 4.0})});
    for (int64_t i = key; i < shape.Count(); i += 50)
      seeds.push_back(Seed::At(i, labels.voxels[i]));
  }

  bool HasSeed(const std::set<Point>& piece) const {
    return std::ranges::any_of(seeds,
                               [&](Seed s) { return piece.contains(labels.shape.At(s.index)); });
  }

  Volume<Label> labels;
  std::vector<Seed> seeds;
};

/// By flooding from each voxel in turn.
std::vector<std::set<Point>> FloodPieces(const Volume<Label>& labels) {
  std::vector<std::set<Point>> pieces;
  auto seen = Volume<uint8_t>::Zeros(labels.shape);
  for (int64_t i = 0; i < labels.shape.Count(); ++i) {
    if (std::exchange(seen.voxels[i], 1) != 0) continue;
    std::vector<Point> members = {labels.shape.At(i)};
    for (size_t next = 0; next < members.size(); ++next) {
      ForEachPoint({{-1, -1, -1, 0}, {2, 2, 2, 1}}, [&](const Point& d) {
        const Point from = members[next];
        const Point to = {from[0] + d[0], from[1] + d[1], from[2] + d[2], from[3]};
        const bool may_step = labels[from] != 0 || Norm(ToVec3(d)) == 1;
        if (may_step && labels.shape.Contains(to) && labels[to] == labels[from] &&
            std::exchange(seen[to], 1) == 0) {
          members.push_back(to);
        }
      });
    }
    pieces.emplace_back(members.begin(), members.end());
  }
  return pieces;
}

TEST(RemoveIslandsTest, AgreesWithFlooding) {
  for (uint64_t key = 0; key < 24; ++key) {
    const NoisyBlocks blocks(key);
    const Volume<Label>& before = blocks.labels;
    const double share = key % 4 == 0 ? 1 : 0.1;
    const auto pieces = FloodPieces(before);
    const auto kind = [&](const std::set<Point>& p) {
      return std::pair(before[*p.begin()], (*p.begin())[3]);
    };
    std::map<std::pair<Label, int64_t>, size_t> largest;
    for (const auto& piece : pieces)
      largest[kind(piece)] = std::max(largest[kind(piece)], piece.size());
    auto is_island = Volume<uint8_t>::Zeros(before.shape);
    for (const auto& piece : pieces) {
      if (kind(piece).first == 0 || blocks.HasSeed(piece)) continue;
      for (const Point& at : piece) is_island[at] = piece.size() < share * largest[kind(piece)];
    }

    Volume<Label> after = Copy(before);
    const int64_t changed = RemoveIslands(after, blocks.seeds, share);
    EXPECT_EQ(changed, Differences(before, after));
    EXPECT_GT(changed, 0);
    for (const auto& piece : pieces) {
      std::array<double, 4> area{};
      for (const Point& at : piece) {
        ForEachNeighbour(at, [&](const Point& to, int axis) {
          if (!before.shape.Contains(to) || is_island[to] != 0) return;
          area[before[to]] += 1 / before.geometry.SpacingMm(axis);
        });
      }
      const Label most = std::ranges::max_element(area) - area.begin();
      if (area[most] == 0) continue;  // See the next test.
      for (const Point& at : piece) ASSERT_EQ(after[at], is_island[at] ? most : before[at]) << key;
    }
  }
}

TEST(RemoveIslandsTest, AnIslandInsideAnIslandLeavesNoHole) {
  const auto bodies = [](const Point& at) { return at[0] < 20 ? 1 : at[0] < 30 ? 2 : 3; };
  auto labels = Generate<Label>({{40, 20, 1, 1}}, [&](const Point& at) {
    const double distance = Norm(ToVec3(at) - Vec3{10, 10, 0});
    return distance < 1 ? 3 : distance < 2 ? 2 : bodies(at);
  });
  EXPECT_EQ(RemoveIslands(labels, {}, 0.1), 9);
  EXPECT_EQ(Differences(labels, Generate<Label>(labels.shape, bodies)), 0);
}

TEST(FillHolesTest, AgreesWithFlooding) {
  int64_t filled = 0;
  for (uint64_t key = 0; key < 24; ++key) {
    const NoisyBlocks blocks(key);
    const Volume<Label>& before = blocks.labels;
    Volume<Label> expected = Copy(before);
    for (const auto& piece : FloodPieces(before)) {
      if (before[*piece.begin()] != 0 || blocks.HasSeed(piece)) continue;
      std::set<int> walls;
      for (const Point& at : piece) {
        ForEachNeighbour(at, [&](const Point& to, int axis) {
          if (before.shape[axis] > 1) walls.insert(before.shape.Contains(to) ? before[to] : -1);
        });
      }
      walls.erase(0);
      if (walls.size() > 1 || walls.contains(-1)) continue;
      for (const Point& at : piece) expected[at] = *walls.begin();
    }
    Volume<Label> after = Copy(before);
    const int64_t changed = FillHoles(after, blocks.seeds, 1);
    EXPECT_EQ(Differences(after, expected), 0) << key;
    EXPECT_EQ(changed, Differences(before, after));
    filled += changed;
  }
  EXPECT_GT(filled, 100);
}

TEST(FillHolesTest, LeavesACavityThatIsLargeForItsLabel) {
  auto labels = Generate<Label>({{30, 30, 30, 1}}, [](const Point& at) {
    const double distance = Norm(ToVec3(at) - Vec3{15, 15, 15});
    return distance > 8 && distance < 12;  // The cavity is 0.42 of the shell.
  });
  EXPECT_EQ(FillHoles(labels, {}, 0.35), 0);
  EXPECT_NEAR(FillHoles(labels, {}, 0.5), 4.19 * 512, 50);
}

TEST(VoteTest, AgreesWithSummingOverEveryNeighbourAcrossTiles) {
  const Shape shape{{70, 36, 35, 1}};
  const Vec3 spacing{1, 1.5, 2};
  constexpr double kSigma = 1.2;
  auto labels = Generate<Label>(shape, [](const Point& at) {
    const Point block = NoiseAt(at) < 0.1 ? at : Point{at[0] / 7, at[1] / 5, at[2] / 4, 0};
    return static_cast<int>(3 * NoiseAt(block, 1)) + 3 * (at[2] / 12);
  });
  Volume<Label> winners = Copy(labels);
  for (const auto voxel :
       cleanup::HoldVote({0, labels.voxels.data(), shape, spacing}, kSigma, {}).overturned) {
    winners.voxels[voxel.index] = voxel.winner;
  }
  for (int64_t i = 0; i < shape.Count(); i += 37) {
    std::array<std::array<double, 9>, 2> blurred{};
    std::array<double, 2> total{};
    ForEachPoint({{-6, -4, -3, 0}, {7, 5, 4, 1}}, [&](const Point& d) {
      Point at = shape.At(i);
      double square = 0;
      for (int axis = 0; axis < 3; ++axis) {
        at[axis] = std::clamp<int64_t>(at[axis] + d[axis], 0, shape[axis] - 1);
        square += std::pow(d[axis] * spacing[axis] / kSigma, 2);
      }
      for (const int wide : {0, 1}) {
        const double weight = std::exp(-square / (2 + 2 * wide));
        blurred[wide][labels[at]] += weight;
        total[wide] += weight;
      }
    });
    const auto votes = [&](int l) {
      return 3.414 * blurred[0][l] / total[0] - 2.414 * blurred[1][l] / total[1];
    };
    // With room for the kernels' ends.
    for (int other = 0; other < 9; ++other)
      ASSERT_GT(votes(winners.voxels[i]), votes(other) - 0.02) << i;
  }
}

TEST(SmoothLabelsTest, RoughBallsBecomeRoundAndKeepTheirVolumeOnThickSlicesToo) {
  for (const double thickness : {1.0, 3.0}) {
    const Geometry geometry{Affine::Scaling({1, 1, thickness})};
    const Shape shape{{80, 44, static_cast<int64_t>(45 / thickness), 1}};
    const auto balls = [&](double roughness) {
      return Generate<Label>(
          shape,
          [&](const Point& at) {
            const Vec3 mm = geometry.to_patient(ToVec3(at));
            const double noise = roughness * (2 * NoiseAt(at) - 1);
            if (Norm(mm - Vec3{68, 22, 21}) + noise < 6) return 3;
            return Norm(mm - Vec3{22, 22, 21}) + noise < 17 ? (mm.x + noise < 22.5 ? 1 : 2) : 0;
          },
          geometry);
    };
    const Volume<Label> truth = balls(0);
    Volume<Label> labels = balls(1.5);
    const int64_t errors = Differences(labels, truth);
    const int64_t changed = SmoothLabels(labels, {}, 2);
    EXPECT_EQ(changed, Differences(labels, balls(1.5)));
    EXPECT_LT(Differences(labels, truth), errors / 3);
    // A plain Gaussian would take 30% off the small ball.
    const auto ball = [&](double mm) { return 4.18879 * mm * mm * mm / thickness; };
    EXPECT_NEAR(Count(labels, 3) / ball(6), 1, 0.06);
    EXPECT_NEAR((Count(labels, 1) + Count(labels, 2)) / ball(17), 1, 0.01);
  }
}

TEST(SmoothLabelsTest, KeepsWhatIsThinOrSmallAndDropsSpecks) {
  const auto objects = [](const Point& at) {
    if (at[0] < 15) return 1;                                // A body,
    if (at[0] < 40 && at[1] == 10 && at[2] == 10) return 1;  // with a hair;
    if (at[0] == 50) return 2;                               // a membrane;
    return at == Point{30, 22, 20, 0} ? 3 : 0;               // and a label of one voxel.
  };
  const Shape shape{{60, 30, 30, 1}};
  auto labels = Generate<Label>(shape, objects);
  labels[{15, 22, 22, 0}] = labels[{30, 3, 25, 0}] = 1;
  labels[{5, 5, 5, 0}] = 0;
  EXPECT_EQ(SmoothLabels(labels, {}, 2), 3);
  EXPECT_EQ(Differences(labels, Generate<Label>(shape, objects)), 0);
}

TEST(CleanUpTest, SeedsStayNoLabelVanishesAndTimePointsDoNotMix) {
  for (uint64_t key = 0; key < 18; ++key) {
    const NoisyBlocks blocks(key);
    const CleanupOptions options{key % 2 == 0 ? 1.0 : kMaxSmoothingVoxels, 0.5, 0.5};
    Volume<Label> after = Copy(blocks.labels);
    EXPECT_GT(CleanUp(after, blocks.seeds, options).smoothed_voxels, 0);
    for (const Seed seed : blocks.seeds) ASSERT_EQ(after.voxels[seed.index], seed.label);

    Volume<Label> unseeded = Copy(blocks.labels);
    CleanUp(unseeded, {}, options);
    const Shape shape{{after.shape[0], after.shape[1], after.shape[2], 1}};
    const int64_t last = after.shape[kTimeAxis] - 1;
    const auto last_frame = [&](const Volume<Label>& all) {
      return Generate<Label>(
          shape, [&](const Point& at) { return all[Moved(at, kTimeAxis, last)]; }, all.geometry);
    };
    Volume<Label> alone = last_frame(blocks.labels);
    CleanUp(alone, {}, options);
    EXPECT_EQ(Differences(alone, last_frame(unseeded)), 0);
    for (const Label label : {1, 2, 3}) EXPECT_GT(Count(alone, label), 0) << key;
  }
}

TEST(CleanUpTest, RefusesOptionsOutOfRange) {
  EXPECT_THAT([] { CheckCleanupOptions({.smoothing_voxels = 9}); }, IsRefused("--smooth"));
  EXPECT_THAT([] { CheckCleanupOptions({.island_share = NAN}); }, IsRefused("--remove-islands"));
  EXPECT_THAT([] { CheckCleanupOptions({.hole_share = -1}); }, IsRefused("--fill-holes"));
}

}  // namespace
}  // namespace tomoseg
