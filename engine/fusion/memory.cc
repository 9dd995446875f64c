#include <algorithm>
#include <thread>

#include "engine/fusion/fusion.h"
#include "engine/fusion/verdicts.h"

namespace tomoseg::fusion {

int PlanesInSlab(const Shape& image) {
  constexpr int64_t kSlabVoxels = int64_t{1} << 25;
  // Each slab is judged with about two planes of its neighbours'.
  constexpr int64_t kLeastPlanes = 32;
  return static_cast<int>(
      std::min(std::max(kSlabVoxels / image.Stride(2), kLeastPlanes), image[2]));
}

Memory MemoryOf(const Plan& plan, const VolumeInfo& image, bool uncertainty) {
  // Examples, trials, networks and doubts.
  constexpr int64_t kFixedBytes = int64_t{64} << 20;
  constexpr int64_t kSweepBytesPerPixel = 64;
  const Shape region = plan.region.shape();
  const int64_t blocks = LatticeInfo(plan).shape.Count();
  int64_t outlines = 0;
  int64_t sweeps = 0;
  for (const Stack& stack : plan.stacks) {
    const int64_t pixels = region.Count() / region[stack.axis];
    const int64_t at_once =
        std::min<int64_t>(std::ssize(stack.positions), std::thread::hardware_concurrency());
    outlines += pixels * std::ssize(stack.positions) * int64_t{sizeof(Nearby)};
    sweeps = std::max(sweeps, pixels * at_once * kSweepBytesPerPixel);
  }
  const int64_t slab =
      image.shape.Stride(2) * std::min<int64_t>(PlanesInSlab(image.shape) + 6, image.shape[2]);
  const int64_t result = slab * (sizeof(Label) + (uncertainty ? sizeof(float) : 0));
  // The scales and the roughness, each stack's chains, and the merged hits.
  const int64_t kept = blocks * int64_t{sizeof(float) * (kScales + 1)} +
                       blocks * std::ssize(plan.stacks) * int64_t{4 * sizeof(float)} +
                       blocks * int64_t{sizeof(TopHits)};
  // The other fold's hits and the walks' own arrays, which take more than the flow does.
  const int64_t walking = blocks * int64_t{sizeof(TopHits) + 24};
  // A slab of the image is on the device only until it is grey steps, and the result is painted
  // only once the verdicts are gone.
  const int64_t judging = slab * int64_t{sizeof(uint16_t)} +
                          std::max(slab * BytesPer(image.type),
                                   std::max(slab * int64_t{sizeof(Verdict)}, result) + result);
  return {.device_bytes = kFixedBytes + outlines + kept + std::max(walking, judging),
          .host_bytes = kFixedBytes + outlines +
                        std::max({sweeps, 2 * result, blocks * int64_t{sizeof(float)}})};
}

}  // namespace tomoseg::fusion
