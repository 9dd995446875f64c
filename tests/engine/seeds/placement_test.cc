#include "engine/seeds/placement.h"

#include <cstring>

#include "engine/core/own_frame.h"
#include "tests/support/refusal.h"
#include "tests/support/scans.h"

namespace tomoseg {
namespace {

class MemorySource final : public VolumeSource {
 public:
  explicit MemorySource(const VolumeView& volume) : volume_(volume), unread_(volume.bytes()) {}
  const VolumeInfo& info() const override { return volume_; }
  void Read(std::span<std::byte> slab) override {
    std::memcpy(slab.data(), unread_.data(), slab.size());
    unread_ = unread_.subspan(slab.size());
  }

 private:
  VolumeView volume_;
  std::span<const std::byte> unread_;
};

const VolumeInfo kImage{{{12, 10, 8, 1}},
                        {{{Vec3{0, 0.5, 0}, Vec3{-0.7, 0, 0}, Vec3{0, 0, 2}}, {30, -40, 5}}}};

/// A seed file whose indices `to_image` takes to the image's.
Volume<float> SeedFile(const Shape& shape, const Affine& to_image = {}) {
  return Volume<float>::Zeros(shape, {kImage.geometry.to_patient * to_image});
}

std::vector<std::pair<Point, int>> Place(const Volume<float>& seeds,
                                         const VolumeInfo& image = kImage,
                                         std::optional<int64_t> time_point = {}) {
  MemorySource source(seeds.View());
  const PlacedMarks placed = PlaceMarks(source, image, time_point);
  std::vector<std::pair<Point, int>> marks;
  for (const Seed seed : placed.marks.all()) {
    marks.emplace_back(image.shape.At(seed.index), static_cast<int>(seed.label));
  }
  return marks;
}

template <typename... Points>
auto AreAt(int label, Points... points) {
  return testing::UnorderedElementsAre(std::pair(points, label)...);
}

TEST(PlacementTest, CroppedPermutedAndFlippedSeedsGoByPosition) {
  auto seeds =
      SeedFile({{3, 4, 5, 1}}, {{Vec3{0, 0, -1}, Vec3{1, 0, 0}, Vec3{0, 1, 0}}, {6, 2, 7}});
  seeds[{2, 1, 3, 0}] = 300;
  EXPECT_THAT(Place(seeds), AreAt(300, Point{7, 5, 5, 0}));
}

TEST(PlacementTest, FlippedSeedsOfTheSameSizeGoByPosition) {
  auto seeds = SeedFile(kImage.shape, {Affine::Scaling({-1, 1, 1}).steps, {11, 0, 0}});
  seeds[{1, 2, 3, 0}] = 1;
  EXPECT_THAT(Place(seeds), AreAt(1, Point{10, 2, 3, 0}));
}

TEST(PlacementTest, AFrameOfAFilesOwnCountsOnlyBesideAnother) {
  VolumeInfo image{{{6, 6, 6, 1}}, {{Affine::Scaling({2, 2, 2}).steps, {-4, -4, -4}}}};
  auto seeds = Volume<float>::Zeros(image.shape, image.geometry);
  std::swap(seeds.geometry.to_patient.steps[0], seeds.geometry.to_patient.steps[1]);
  SetOwnFrame(seeds.geometry);
  seeds[{1, 2, 3, 0}] = 1;
  EXPECT_THAT(Place(seeds, image), AreAt(1, Point{1, 2, 3, 0}));
  SetOwnFrame(image.geometry);
  EXPECT_THAT(Place(seeds, image), AreAt(1, Point{2, 1, 3, 0}));
}

TEST(PlacementTest, ACropWithNoOrientationNeedsAnOriginOnAVoxel) {
  const VolumeInfo image{{{9, 9, 9, 1}}, {{Affine::Scaling({2, 2, 2}).steps, {-4, -4, -4}}}};
  auto seeds =
      Volume<float>::Zeros({{2, 2, 2, 1}}, {image.geometry.to_patient, Geometry::Known::kSpacing});
  seeds[{1, 1, 1, 0}] = 1;
  seeds.geometry.to_patient.origin = {-2, 0, 2};
  EXPECT_THAT(Place(seeds, image), AreAt(1, Point{2, 3, 4, 0}));
  for (const Vec3 origin : {Vec3{}, Vec3{-1, 0, 2}}) {
    seeds.geometry.to_patient.origin = origin;
    EXPECT_THAT([&] { Place(seeds, image); }, IsRefused("no geometry"));
  }
}

TEST(PlacementTest, CoarseSeedsLeaveNoHolesAndFineOnesAreNotLost) {
  auto coarse = SeedFile({{6, 10, 8, 1}}, {Affine::Scaling({2, 1, 1}).steps, {0.5, 0, 0}});
  coarse[{2, 3, 4, 0}] = 1;
  EXPECT_THAT(Place(coarse), AreAt(1, Point{4, 3, 4, 0}, Point{5, 3, 4, 0}));
  auto fine = SeedFile({{12, 10, 24, 1}}, Affine::Scaling({1, 1, 1.0 / 3}));
  fine[{2, 3, 7, 0}] = 1;
  EXPECT_THAT(Place(fine), AreAt(1, Point{2, 3, 2, 0}));
}

TEST(PlacementTest, SeedsWithNoGeometryGoByIndexOnlyAtTheImagesSize) {
  for (const Geometry& bare : {Geometry{}, Geometry{Affine::Scaling({-1, -1, 1})},
                               Geometry{.known = Geometry::Known::kNothing}}) {
    auto seeds = Volume<float>::Zeros(kImage.shape, bare);
    seeds[{1, 2, 3, 0}] = 1;
    EXPECT_THAT(Place(seeds), AreAt(1, Point{1, 2, 3, 0}));
    EXPECT_THAT([&] { Place(Volume<float>::Zeros({{8, 10, 12, 1}}, bare)); },
                IsRefused("8x10x12 and the image is 12x10x8"));
  }
}

TEST(PlacementTest, AnIdentityThatFitsAFlippedImageExactlyIsMeant) {
  const VolumeInfo flipped{kImage.shape, {{Affine::Scaling({-1, 1, 1}).steps, {11, 0, 0}}}};
  auto seeds = Volume<float>::Zeros(kImage.shape);
  seeds[{1, 2, 3, 0}] = 1;
  EXPECT_THAT(Place(seeds, flipped), AreAt(1, Point{10, 2, 3, 0}));
}

TEST(PlacementTest, SeedsThatLostTheImagesUnitStillFit) {
  VolumeInfo microns = kImage;
  microns.geometry.unit = Geometry::Unit::kMicrometre;
  microns.geometry.to_patient = Affine::Scaling({1e-3, 1e-3, 1e-3}) * kImage.geometry.to_patient;
  auto seeds = SeedFile({{2, 2, 2, 1}}, {.origin = {4, 4, 4}});
  seeds.geometry.unit = Geometry::Unit::kUnstated;
  seeds[{1, 0, 1, 0}] = 1;
  EXPECT_THAT(Place(seeds, microns), AreAt(1, Point{5, 4, 5, 0}));
}

TEST(PlacementTest, SeedsWithNoTimeAxisNeedTheirTimePoint) {
  VolumeInfo movie = kImage;
  movie.shape.size[kTimeAxis] = 5;
  auto seeds = SeedFile(kImage.shape);
  seeds[{1, 2, 3, 0}] = 1;
  EXPECT_THAT(Place(seeds, movie, 4), AreAt(1, Point{1, 2, 3, 4}));
  EXPECT_THAT([&] { Place(seeds, movie); }, IsRefused("--from"));
  EXPECT_THAT([&] { Place(seeds, movie, 5); }, IsRefused("past the image's last"));
}

TEST(PlacementTest, OneSeedOutsideTheImageIsRefused) {
  auto seeds = SeedFile(kImage.shape, {.origin = {1, 0, 0}});
  seeds[{3, 0, 0, 0}] = seeds[{11, 0, 0, 0}] = 1;
  EXPECT_THAT([&] { Place(seeds); }, IsRefused("outside the image"));
}

TEST(PlacementTest, ValuesThatAreNoLabelsAreRefused) {
  for (const float value : {-1.0F, 0.5F, 65536.0F, NAN}) {
    auto seeds = SeedFile(kImage.shape);
    seeds.voxels[7] = value;
    EXPECT_THAT([&] { Place(seeds); }, IsRefused("whole numbers from 0 to 65,535"));
  }
}

}  // namespace
}  // namespace tomoseg
