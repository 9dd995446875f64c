#include <algorithm>
#include <thread>

#include "engine/fusion/fusion.h"
#include "engine/fusion/verdicts.h"

namespace tomoseg::fusion {

Memory MemoryOf(const Plan& plan, bool uncertainty) {
  // Examples, trials, networks, and a slab of the image on its way to the device.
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
  const int64_t result = region.Count() * (uncertainty ? int64_t{sizeof(Label) + sizeof(float)}
                                                       : int64_t{sizeof(Label)});
  // The scales and the roughness, each stack's chains, and the merged hits.
  const int64_t kept = blocks * int64_t{sizeof(float) * (kScales + 1)} +
                       blocks * std::ssize(plan.stacks) * int64_t{4 * sizeof(float)} +
                       blocks * int64_t{sizeof(TopHits)};
  // The other fold's hits and the walks' own arrays, which take more than the flow does.
  const int64_t walking = blocks * int64_t{sizeof(TopHits) + 24};
  const int64_t judging = region.Count() * int64_t{sizeof(Verdict)} + result;
  return {.device_bytes = kFixedBytes + region.Count() * int64_t{sizeof(uint16_t)} + outlines +
                          kept + std::max(walking, judging),
          .host_bytes =
              kFixedBytes + outlines + std::max(sweeps, result + blocks * int64_t{sizeof(float)})};
}

}  // namespace tomoseg::fusion
