#include "engine/core/geometry.h"

#include <gtest/gtest.h>

#include "engine/core/random.h"

namespace tomoseg {
namespace {

Vec3 RandomVector(uint64_t key) {
  return {RandomUnit(key, 0) - 0.5, RandomUnit(key, 1) - 0.5, RandomUnit(key, 2) - 0.5};
}

Affine RandomAffine(uint64_t key) {
  Affine affine = Affine::Scaling({2, -3, 4});
  for (int axis = 0; axis < 3; ++axis) {
    affine.steps[axis] = affine.steps[axis] + RandomVector(4 * key + axis);
  }
  affine.origin = RandomVector(4 * key + 3) * 100;
  return affine;
}

TEST(AffineTest, InverseUndoesAndProductComposes) {
  for (uint64_t key = 0; key < 100; ++key) {
    const Affine a = RandomAffine(key);
    const Affine b = RandomAffine(key + 100);
    const Vec3 point = RandomVector(key + 1000) * 50;
    EXPECT_LT(Norm(a.Inverse()(a(point)) - point), 1e-9);
    EXPECT_LT(Norm((a * b)(point)-a(b(point))), 1e-9);
  }
}

TEST(ShapeTest, IndexesPastThirtyTwoBits) {
  const Shape shape{{1077, 992, 2553, 3}};
  const Point last = {1076, 991, 2552, 2};
  EXPECT_EQ(shape.Index(last), 8'182'753'055);
  EXPECT_EQ(shape.At(8'182'753'055), last);
}

}  // namespace
}  // namespace tomoseg
