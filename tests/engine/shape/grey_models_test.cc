#include "engine/shape/grey_models.h"

#include <gtest/gtest.h>

#include "tests/engine/shape/phantoms.h"

namespace tomoseg::shapes {
namespace {

TEST(GreyModelsTest, LogIsTheStandardOne) {
  for (int step = 0; step < 2000; ++step) {
    const float value = std::pow(1.01F, step - 500);
    EXPECT_NEAR(Log(value), std::log(value), 5e-6) << value;
  }
}

// Two labels in stripes, so that every window holds both, under light that fades along x.
TEST(GreyModelsTest, LocalModelsAreThoseOfTheCubeAroundEachLatticePoint) {
  constexpr Shape kShape = {{30, 21, 9, 1}};
  constexpr Point kReach = {6, 6, 3};
  const Geometry geometry{.to_patient = Affine::Scaling({1, 1, 2})};
  auto labels = Generate<Label>(kShape, [](const Point& at) { return at[1] % 2 * 500; });
  const auto grey = Generate<Grey>(kShape, [&](const Point& at) {
    return 800 + 2 * at[0] + (labels[at] == 0 ? 20 * NormalAt(at) : 300 + 60 * NormalAt(at));
  });
  CpuExecutor executor;
  const Lattice lattice(kShape, geometry);
  GreyModels<CpuExecutor> models(executor, lattice, 6);
  const auto fit = [&] {
    models.Fit({grey.voxels.data(), lattice.size}, {labels.voxels.data(), lattice.size});
  };
  fit();
  // A second fit must notice a change.
  labels[{7, 7, 4}] = 0;
  models.view().NoteChange<CpuExecutor::Atomics>({7, 7, 4});
  fit();

  const auto local = models.view().local;
  ASSERT_EQ(local.size, (Int3{6, 5, 4}));
  for (int64_t i = 0; i < local.shape().Count(); ++i) {
    const Point window = local.shape().At(i);
    for (const Label label : {0, 500}) {
      const Gaussian prior = models.view().global[label].rim;
      double count = 4;
      double sum = count * prior.mean;
      double squares = count * (prior.mean * prior.mean + prior.variance);
      ForEachPoint(Region::Of(kShape), [&](const Point& at) {
        for (int axis = 0; axis < 3; ++axis) {
          if (std::abs(at[axis] + 0.5 - window[axis] * kReach[axis]) > kReach[axis]) return;
        }
        if (labels[at] != label) return;
        ++count;
        sum += grey[at];
        squares += grey[at] * grey[at];
      });
      const Gaussian found = local[i].ValueOr(label, {});
      EXPECT_NEAR(found.mean, sum / count, 1e-3);
      EXPECT_NEAR(found.variance, squares / count - sum * sum / count / count, 0.1);
    }
  }
  EXPECT_NEAR(models.view().global[500].whole.mean, 800 + 29 + 300, 3);
  EXPECT_NEAR(models.view().global[0].whole.variance, 20 * 20 + 60 * 60 / 12.0, 70);
}

}  // namespace
}  // namespace tomoseg::shapes
