#include <gtest/gtest.h>

#include <algorithm>
#include <memory>
#include <vector>

#include "engine/cpu/executor.h"
#include "engine/vertebra/carving/pipeline.h"
#include "tests/engine/vertebra/carving/phantom.h"

extern template tomoseg::Volume<tomoseg::Label> tomoseg::CarveVertebrae(
    CpuExecutor&, const VolumeView&, std::span<const VertebraBox>, const Progress&);

namespace tomoseg::carving {
namespace {

/// Works backwards on one thread, borrows by copying as a GPU does, and counts its memory.
class AuditingExecutor : public CpuExecutor {
 public:
  template <typename T>
  struct Buffer : HostBuffer<T> {
    std::shared_ptr<void> receipt;
  };

  template <typename T>
  Buffer<T> Allocate(int64_t count) {
    const int64_t bytes = count * sizeof(T);
    bytes_ += bytes;
    peak_bytes_ = std::max(peak_bytes_, bytes_);
    return {HostBuffer<T>(count), {nullptr, [this, bytes](void*) { bytes_ -= bytes; }}};
  }

  template <typename T>
  Buffer<T> Borrow(std::span<const T> host) {
    Buffer<T> copy = Allocate<T>(std::ssize(host));
    std::ranges::copy(host, copy.begin());
    return copy;
  }

  template <typename Body>
  void ForEach(int64_t count, const Body& body) {
    while (count > 0) body(--count);
  }

  int64_t peak_bytes() const { return peak_bytes_; }

 private:
  int64_t bytes_ = 0, peak_bytes_ = 0;
};

Volume<Label> Carve(const VolumeView& ct, const std::vector<VertebraBox>& boxes,
                    const Progress& progress = {}) {
  CpuExecutor executor;
  return CarveVertebrae(executor, ct, boxes, progress);
}

Volume<Label> Carve(const Phantom& phantom) {
  return Carve(phantom.Scan().View(), phantom.Boxes());
}

bool Same(const Volume<Label>& a, const Volume<Label>& b) {
  return std::ranges::equal(a.voxels, b.voxels);
}

/// Expects the vertebra's label to match its true shape, with the marrow in and the canal out.
void ExpectWholeBone(const Volume<Label>& labels, const PhantomVertebra& vertebra,
                     double least_dice) {
  struct Tally {
    double all = 0, labelled = 0;
  };
  std::array<Tally, 4> tallies;
  for (int64_t i = 0; i < labels.shape.Count(); ++i) {
    const Tissue tissue = vertebra.At(labels.geometry.to_patient(ToVec3(labels.shape.At(i))));
    tallies[static_cast<int>(tissue)].all += 1;
    tallies[static_cast<int>(tissue)].labelled += labels.voxels[i] == vertebra.label;
  }
  const auto [soft, canal, marrow, cortex] = tallies;
  const double found = marrow.labelled + cortex.labelled;
  EXPECT_GT(2 * found / (marrow.all + cortex.all + found + soft.labelled + canal.labelled),
            least_dice);
  EXPECT_GT(marrow.labelled / marrow.all, 0.99);
  EXPECT_LT(canal.labelled / canal.all, 0.1);
}

TEST(Carving, FindsTheWholeBoneOnTheScansGrid) {
  const Phantom phantom;
  const Volume<Label> labels = Carve(phantom);
  EXPECT_EQ(labels.shape, phantom.shape);
  EXPECT_EQ(labels.geometry.to_patient, phantom.ScanGeometry().to_patient);
  ExpectWholeBone(labels, phantom.vertebrae[0], 0.96);
}

TEST(Carving, HoldsForRandomTiltsOfTheBoxAndTheScan) {
  for (uint64_t seed = 0; seed < 6; ++seed) {
    SCOPED_TRACE(seed);
    const auto turn = [&](int axis, uint64_t draw, double most_degrees) {
      return Turn(axis, most_degrees * (2 * RandomUnit(seed, draw) - 1));
    };
    const Vec3 spacing_mm = {seed % 2 == 0 ? 1.2 : -1.2, 1.2, 2};
    const Phantom phantom{.vertebrae = {{turn(0, 0, 40) * turn(1, 1, 25) * turn(2, 2, 180), 20}},
                          .shape = {{72, 72, 44, 1}},
                          .axes = turn(0, 3, 180) * turn(1, 4, 180) * Affine::Scaling(spacing_mm),
                          .seed = seed};
    ExpectWholeBone(Carve(phantom), phantom.vertebrae[0], 0.94);
  }
}

TEST(Carving, HoldsBesideALungAndAroundCement) {
  for (const Phantom& phantom : {Phantom{.lung_from_x_mm = 5}, Phantom{.marrow_hu = 2500}}) {
    ExpectWholeBone(Carve(phantom), phantom.vertebrae[0], 0.94);
  }
}

TEST(Carving, HoldsWhereTheBoxReachesOutsideTheScan) {
  const Phantom phantom{.shape = {{38, 60, 28, 1}}};
  ExpectWholeBone(Carve(phantom), phantom.vertebrae[0], 0.96);
}

TEST(Carving, GivesContestedVoxelsToTheNearestCentre) {
  const Phantom phantom = TwoVertebrae();
  // Each box takes in part of the other vertebra.
  const std::vector boxes = {UprightBox({-24, -33, -10}, {48, 66, 50}, 101),
                             UprightBox({-24, -33, -40}, {48, 66, 50}, 102)};
  const auto scan = phantom.Scan();
  const Volume<Label> upper = Carve(scan.View(), {boxes[0]});
  const Volume<Label> lower = Carve(scan.View(), {boxes[1]});
  const Volume<Label> both = Carve(scan.View(), boxes);
  int contested = 0;
  for (int64_t i = 0; i < scan.shape.Count(); ++i) {
    const bool nearer_upper = scan.geometry.to_patient(ToVec3(scan.shape.At(i))).z > 0;
    const Label nearer = (nearer_upper ? upper : lower).voxels[i];
    const Label farther = (nearer_upper ? lower : upper).voxels[i];
    contested += nearer != 0 && farther != 0;
    ASSERT_EQ(both.voxels[i], nearer != 0 ? nearer : farther);
  }
  EXPECT_GT(contested, 1000);
}

TEST(Carving, GivesTiesToTheLowestLabel) {
  const Phantom twins{.vertebrae = {{{}, 9}, {{}, 4}}};
  EXPECT_TRUE(Same(Carve(twins), Carve({.vertebrae = {{{}, 4}}})));
}

TEST(Carving, IgnoresTheOrderOfBoxesAndOfTheirEdges) {
  const Phantom phantom = TwoVertebrae();
  std::vector<VertebraBox> boxes = phantom.Boxes();
  std::ranges::reverse(boxes);
  const Affine same_cube{{Vec3{0, 0, -1}, Vec3{1, 0, 0}, Vec3{0, 1, 0}}, {0, 0, 1}};
  boxes[0].unit_cube_to_patient = boxes[0].unit_cube_to_patient * same_cube;
  EXPECT_TRUE(Same(Carve(phantom.Scan().View(), boxes), Carve(phantom)));
}

TEST(Carving, IgnoresTheVoxelTypeAndTakesNotANumberForAir) {
  const Phantom phantom;
  const Volume<Label> expected = Carve(phantom);
  EXPECT_TRUE(Same(Carve(phantom.Scan<int64_t>().View(), phantom.Boxes()), expected));
  auto floats = phantom.Scan<float>();
  EXPECT_TRUE(Same(Carve(floats.View(), phantom.Boxes()), expected));
  std::fill_n(floats.voxels.begin(), 14 * phantom.shape.Stride(2), NAN);
  ExpectWholeBone(Carve(floats.View(), phantom.Boxes()), phantom.vertebrae[0], 0.96);
}

TEST(Carving, LabelsNothingWithoutBoneOrBoxes) {
  const auto is_empty = [](const Volume<Label>& labels) {
    return std::ranges::count(labels.voxels, 0) == labels.shape.Count();
  };
  const std::vector boxes = {PhantomVertebra().Box()};
  EXPECT_TRUE(is_empty(Carve(Phantom{.vertebrae = {}}.Scan().View(), boxes)));
  EXPECT_TRUE(
      is_empty(Carve(Phantom{.vertebrae = {}, .lung_from_x_mm = -99}.Scan().View(), boxes)));
  EXPECT_TRUE(is_empty(Carve(Phantom().Scan().View(), {})));
}

TEST(Carving, RepeatsInAnyOrderOfWorkAndWithinItsMemoryEstimate) {
  const Phantom phantom = TwoVertebrae();
  const auto scan = phantom.Scan();
  std::vector<VertebraBox> boxes = phantom.Boxes();
  boxes.push_back(UprightBox({-3, -3, -3}, {5, 5, 5}, 1));
  AuditingExecutor executor;
  EXPECT_TRUE(Same(CarveVertebrae(executor, scan.View(), boxes, {}), Carve(scan.View(), boxes)));
  const int64_t estimate = CarvingMemoryBytes(scan.View(), boxes);
  EXPECT_LE(executor.peak_bytes(), estimate);
  EXPECT_GE(executor.peak_bytes(), estimate / 3);
}

TEST(Carving, ReportsRisingProgressAndCanBeCancelled) {
  const Phantom phantom;
  const auto scan = phantom.Scan();
  std::vector<double> reports;
  Carve(scan.View(), phantom.Boxes(), Progress([&](double done) { reports.push_back(done); }));
  EXPECT_GT(reports.size(), 20);
  EXPECT_TRUE(std::ranges::is_sorted(reports));
  EXPECT_EQ(reports.back(), 1);

  const Progress cancelling([](double done) {
    if (done > 0.3) throw Cancelled();
  });
  EXPECT_THROW(Carve(scan.View(), phantom.Boxes(), cancelling), Cancelled);
}

}  // namespace
}  // namespace tomoseg::carving
