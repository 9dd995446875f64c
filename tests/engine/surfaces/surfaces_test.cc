// tests/end_to_end/test_surfaces.py reads the files with trimesh.

#include <gtest/gtest.h>

#include <algorithm>
#include <numbers>
#include <set>

#include "engine/core/random.h"
#include "engine/surfaces/mesh_file.h"

namespace tomoseg {
namespace {

/// Whether each edge is gone along once in each direction.
bool IsClosed(const Mesh& mesh) {
  std::set<std::pair<uint32_t, uint32_t>> edges;
  for (const auto& triangle : mesh.triangles) {
    for (int corner = 0; corner < 3; ++corner) {
      if (!edges.emplace(triangle[corner], triangle[(corner + 1) % 3]).second) return false;
    }
  }
  return std::ranges::all_of(edges,
                             [&](auto edge) { return edges.contains({edge.second, edge.first}); });
}

/// Negative if the triangles face inwards.
double VolumeOf(const Mesh& mesh) {
  double volume = 0;
  for (const auto& triangle : mesh.triangles) {
    std::array<Vec3, 3> corners;
    for (int i = 0; i < 9; ++i) corners[i / 3][i % 3] = mesh.vertices[triangle[i / 3]][i % 3];
    volume += Dot(corners[0], Cross(corners[1], corners[2])) / 6;
  }
  return volume;
}

TEST(MesherTest, AnyLabelsGiveClosedSurfacesThatFaceOutwards) {
  for (uint64_t key = 0; key < 12; ++key) {
    Shape shape;
    // Around the size of one brick and of two.
    constexpr std::array kSizes = {1, 2, 14, 15, 16, 17, 32};
    for (int axis = 0; axis < 3; ++axis) shape.size[axis] = kSizes[RandomBits(key, axis) % 7];
    auto labels = Volume<Label>::Zeros(shape, {Affine::Scaling({key % 2 == 0 ? 1.0 : -1.0, 2, 3})});
    for (int64_t i = 0; i < shape.Count(); ++i) labels.voxels[i] = RandomBits(key, i) % 3 * 300;
    const auto boundaries = FindBoundaries(labels.View());
    for (const Label label : {300, 600}) {
      EXPECT_EQ(boundaries.contains(label), std::ranges::count(labels.voxels, label) > 0);
    }
    for (const auto& [label, boundary] : boundaries) {
      const Mesh mesh = MeshOf(labels.View(), label, boundary);
      EXPECT_TRUE(IsClosed(mesh)) << ToString(shape);
      EXPECT_GT(VolumeOf(mesh), 0);
      EXPECT_EQ(mesh.vertices.size(), boundary.faces);
    }
  }
}

TEST(MesherTest, ABallHasItsVolumeAndItsPlace) {
  const Affine to_patient{{Vec3{0, 0.5, 0}, Vec3{0.6, 0, 0}, Vec3{0, 0, 0.8}}, {-20, 7, 100}};
  const Vec3 centre = to_patient({24, 20, 15});
  constexpr double kRadius = 10;
  auto labels = Volume<Label>::Zeros({{48, 40, 30, 1}}, {to_patient});
  for (int64_t i = 0; i < labels.shape.Count(); ++i) {
    labels.voxels[i] = Norm(to_patient(ToVec3(labels.shape.At(i))) - centre) < kRadius ? 1 : 0;
  }
  const Mesh mesh = MeshOf(labels.View(), 1, FindBoundaries(labels.View()).at(1));
  EXPECT_NEAR(VolumeOf(mesh) / (4 * std::numbers::pi / 3 * std::pow(kRadius, 3)), 1, 0.01);
  for (const auto& [x, y, z] : mesh.vertices)
    ASSERT_NEAR(Norm(Vec3{x, y, z} - centre), kRadius, 0.41);
}

TEST(FileStemTest, OnlyLettersAndDigitsAreKept) {
  EXPECT_EQ(FileStemOf(7, ""), "7");
  EXPECT_EQ(FileStemOf(7, "left kidney (2)"), "7_left_kidney_2");
  EXPECT_EQ(FileStemOf(7, "../a\\b:*?\n$(c).exe"), "7_a_b_c_exe");
  EXPECT_EQ(FileStemOf(7, "Sch\u00e4del \u809d\xe2\x80\x8f\xc3/"), "7_Sch\u00e4del_\u809d");
  EXPECT_LE(FileStemOf(7, std::string(999, 'x')).size(), 64);
}

}  // namespace
}  // namespace tomoseg
