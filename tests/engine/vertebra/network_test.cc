#include "engine/vertebra/network.h"

#include <gtest/gtest.h>

#include <bit>
#include <fstream>
#include <iterator>
#include <vector>

#include "gpu/devices.h"

namespace tomoseg {
namespace {

/// The input of spine_training/reference.py, if `shape` is 24 x 16 x 32.
Volume<float> Pattern(const Shape& shape) {
  auto hu = Volume<float>::Zeros(shape);
  for (int64_t i = 0; i < shape.Count(); ++i)
    hu.voxels[i] = static_cast<float>(i * i % 3001 - 1000);
  return hu;
}

void ExpectPyTorchsOutput(Network& network) {
  constexpr size_t kEvery = 29, kChannels = 11;
  std::ifstream file(TOMOSEG_SOURCE_DIR "/tests/engine/vertebra/network_reference.txt");
  const std::vector<float> expected(std::istream_iterator<float>(file), {});

  network.Run(Pattern({{40, 24, 8, 1}}));  // Leaves other values in buffers that are used again.
  const Volume<Network::Cell> cells = network.Run(Pattern({{24, 16, 32, 1}}));

  ASSERT_EQ(cells.shape, (Shape{{12, 8, 16, 1}}));
  ASSERT_EQ(expected.size(), (cells.shape.Count() * kChannels + kEvery - 1) / kEvery);
  for (size_t i = 0; i < expected.size(); ++i) {
    const auto cell =
        std::bit_cast<std::array<float, kChannels>>(cells.voxels[i * kEvery / kChannels]);
    ASSERT_NEAR(cell[i * kEvery % kChannels], expected[i], 1e-3 + 1e-4 * std::abs(expected[i]))
        << i;
  }
}

TEST(Network, MatchesPyTorchOnTheCpu) { ExpectPyTorchsOutput(*MakeCpuNetwork()); }

TEST(Network, MatchesPyTorchOnAGpu) {
  if (GpuMemoryBytes().empty() || !CudaNetworkIsAvailable()) GTEST_SKIP() << "no GPU with cuDNN";
  ExpectPyTorchsOutput(*MakeCudaNetwork());
}

}  // namespace
}  // namespace tomoseg
