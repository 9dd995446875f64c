// The whole method on public scans. Only verse012 is unseen by the network.

#include <gmock/gmock.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <string>
#include <vector>

#include "base/error.h"
#include "engine/io/volume_file.h"
#include "engine/ops/region.h"
#include "engine/ops/resample.h"
#include "engine/vertebra/spine.h"
#include "gpu/devices.h"
#include "tests/support/data.h"

namespace tomoseg {
namespace {

using testing::Contains;
using testing::HasSubstr;

Volume<float> Read(const std::string& path) {
  const InputFile file = {path, SharedData(path)};
  const auto source = OpenVolume({&file, 1});
  auto volume = Volume<float>::Zeros(source->info().shape, source->info().geometry);
  ForEachSlab(*source, [&](int64_t first, const VolumeView& slab) {
    for (int64_t i = 0; i < slab.shape.Count(); ++i) volume.voxels[first + i] = slab.Value(i);
  });
  return volume;
}

Spine Segment(const Volume<float>& ct, const SpineOptions& options = {}) {
  return SegmentSpine(*MakeCpuNetwork(), ct.View(), options, {});
}

/// Each true vertebra's Dice against the label that overlaps it most, on the truth's grid. A wrong
/// level scores 0.
std::map<int, double> DiceByLevel(const Volume<Label>& labels, const Volume<float>& truth) {
  std::map<int, double> true_sizes, found_sizes;
  std::map<int, std::map<int, double>> overlaps;
  const Affine to_labels = labels.geometry.to_patient.Inverse() * truth.geometry.to_patient;
  ForEachPoint(Region::Of(truth.shape), [&](const Point& at) {
    const Point voxel = Nearest(to_labels(ToVec3(at)));
    const int found = labels.shape.Contains(voxel) ? labels[voxel] : 0;
    const auto level = static_cast<int>(truth[at]);
    if (found != 0) ++found_sizes[found];
    if (level != 0) ++true_sizes[level];
    if (found != 0 && level != 0) ++overlaps[level][found];
  });
  std::map<int, double> dice;
  for (const auto& [level, size] : true_sizes) {
    dice[level] = 0;
    for (const auto& [found, overlap] : overlaps[level]) {
      if (found != level && found <= kL6) continue;
      dice[level] = std::max(dice[level], 2 * overlap / (size + found_sizes[found]));
    }
  }
  return dice;
}

class Scans : public testing::Test {
 protected:
  void SetUp() override {
    TOMOSEG_SKIP_WITHOUT_SHARED_DATA();
    ct = Read("spine/verse012/image.nii.gz");
    truth = Read("spine/verse012/truth.nii.gz");
  }

  void ExpectDice(const Spine& spine, double least_mean) const {
    const std::map<int, double> dice = DiceByLevel(spine.labels, truth);
    double mean = 0, worst = 1;
    for (const auto& [level, value] : dice) {
      mean += value / dice.size();
      worst = std::min(worst, value);
    }
    RecordProperty("dice", testing::PrintToString(std::pair(mean, worst)));
    EXPECT_GE(mean, least_mean);
    EXPECT_GE(worst, 0.8);
  }

  /// Calls `change(hu, way_mm)` for each voxel, with its place from the centroid of `level`.
  template <typename Change>
  void Around(int level, const Change& change) {
    Vec3 sum;
    double count = 0;
    ForEachPoint(Region::Of(ct.shape), [&](const Point& at) {
      if (truth[at] != static_cast<float>(level)) return;
      sum = sum + ToVec3(at);
      ++count;
    });
    ForEachPoint(Region::Of(ct.shape), [&](const Point& at) {
      change(ct[at], ct.geometry.to_patient.Direction(ToVec3(at) - sum * (1 / count)));
    });
  }

  Volume<float> ct;
  Volume<float> truth;
};

TEST_F(Scans, TheOrderAndDirectionOfAxesDoNotMatter) {
  const auto last = ToVec3(ct.shape.size) - Vec3{1, 1, 1};
  const Affine turn = {{Vec3{0, 0, -1}, Vec3{-1, 0, 0}, Vec3{0, 1, 0}}, {last.x, 0, last.z}};
  const Volume<float> turned = Resample(ct.View(), {{ct.shape[2], ct.shape[0], ct.shape[1], 1}},
                                        ct.geometry.to_patient * turn, Network::kAirHu);
  const Spine straight = Segment(ct);
  std::ranges::copy(straight.labels.voxels, truth.voxels.begin());
  ExpectDice(Segment(turned), 0.999);
}

// The scan cuts through T9 and L4, which its reference leaves out.
TEST_F(Scans, AnUnseenSpineReachesTheTargetsWithNoWrongLevel) {
  ExpectDice(Segment(ct, {.top_level = ParseLevel("T10")}), 0.93);
}

TEST_F(Scans, APatientMayLieAskew) {
  ct.geometry.to_patient = TiltedAxes({0.3, 0.2, 1}) * ct.geometry.to_patient;
  truth.geometry = ct.geometry;
  ExpectDice(Segment(ct), 0.93);
}

TEST_F(Scans, ThickSlicesUnderATiltedGantry) {
  const Affine thick = {{Vec3{1, 0, 0}, Vec3{0, 1, 0.15}, Vec3{0, 0, 5}}, {0, 0, -15}};
  const Shape shape = {{ct.shape[0], ct.shape[1], ct.shape[2] / 5 + 1, 1}};
  ExpectDice(Segment(Resample(ct.View(), shape, ct.geometry.to_patient * thick, Network::kAirHu)),
             0.88);
}

TEST_F(Scans, Osteoporosis) {
  for (float& hu : ct.voxels) hu -= 0.45F * std::max(hu - 30, 0.0F);
  ExpectDice(Segment(ct), 0.93);
}

TEST_F(Scans, CementAndSteamsStayInsideTheirVertebrae) {
  Around(21, [](float& hu, Vec3 way) {
    if (Norm({way.x / 15, (way.y + 12) / 10, way.z / 8}) < 1) hu = 1800;
  });
  for (const int level : {19, 22}) {
    Around(level, [](float& hu, Vec3 way) {
      const double aside = std::abs(way.x) - 14;
      if (std::hypot(aside, way.z - 4) < 3 && way.y > -20 && way.y < 35) hu = 3000;
      if (std::hypot(aside, way.y - 35) < 3 && std::abs(way.z) < 50) hu = 3000;
    });
  }

  const Spine spine = Segment(ct, {ParseLevel("T10"), ParseLevel("L3")});

  ExpectDice(spine, 0.93);
  const auto cemented = std::ranges::find(spine.vertebrae, "L2", &Vertebra::name);
  ASSERT_NE(cemented, spine.vertebrae.end());
  EXPECT_THAT(cemented->doubts, Contains(Doubt::kImplant));
}

TEST_F(Scans, ANeckIsNamedFromItsDens) {
  const Spine spine = Segment(Read("spine/totalseg_s0003/image.nii.gz"));

  const auto dice = DiceByLevel(spine.labels, Read("spine/totalseg_s0003/truth.nii.gz"));
  for (int level = kC1; level <= kC7; ++level) {
    EXPECT_EQ(spine.vertebrae.at(level - 1).label, level);
    EXPECT_GE(dice.at(level), 0.88) << level;
  }
  EXPECT_EQ(spine.vertebrae.at(kC7).label, kFirstUnnamed);
  EXPECT_EQ(spine.vertebrae[0].marrow_hu, std::nullopt) << "the atlas has no body";
}

TEST_F(Scans, HipsWithoutASpineGiveAnEmptyResult) {
  Volume<float> hips = Read("spine_unscored/abdomen_3mm/image.nii.gz");
  hips.shape.size[2] = 38;

  const Spine spine = Segment(hips);

  EXPECT_THAT(spine.vertebrae, testing::IsEmpty());
  EXPECT_TRUE(LabelRegions(spine.labels).empty());
  EXPECT_THAT(spine.notes, Contains(HasSubstr("No vertebra")));
}

TEST_F(Scans, APieceWithoutABodyIsNotedAndNotLabelled) {
  const Affine slab = ct.geometry.to_patient * Affine{.origin = {0, 0, 55}};

  const Spine spine =
      Segment(Resample(ct.View(), {{ct.shape[0], ct.shape[1], 12, 1}}, slab, Network::kAirHu));

  EXPECT_TRUE(LabelRegions(spine.labels).empty());
  EXPECT_THAT(spine.notes, Contains(HasSubstr("no vertebral body")));
}

TEST_F(Scans, MrAndMicroscopyAreRefused) {
  for (const std::string name : {"brain_tumour_mr", "brain_structures_mr", "hippocampus_mr",
                                 "sarcoma_mr", "mouse_embryo_confocal"}) {
    EXPECT_THROW(CheckIsCt(Read("seeded/" + name + "/image.nii.gz").View()), Refusal) << name;
  }
}

TEST_F(Scans, ProgressRisesAndCanCancel) {
  std::vector<double> fractions;
  const Progress progress([&](double fraction) {
    fractions.push_back(fraction);
    if (fraction > 0.45) throw Cancelled();
  });
  EXPECT_THROW(SegmentSpine(*MakeCpuNetwork(), ct.View(), {}, progress), Cancelled);
  EXPECT_TRUE(std::ranges::is_sorted(fractions));
  EXPECT_GT(fractions.size(), 3);
}

TEST_F(Scans, AGpuAgreesWithTheCpu) {
  if (GpuMemoryBytes().empty() || !CudaNetworkIsAvailable()) GTEST_SKIP() << "no GPU with cuDNN";
  const Spine on_cpu = Segment(ct);
  std::ranges::copy(on_cpu.labels.voxels, truth.voxels.begin());
  ExpectDice(SegmentSpine(*MakeCudaNetwork(), ct.View(), {}, {}), 0.999);
}

}  // namespace
}  // namespace tomoseg
