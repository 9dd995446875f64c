#include <algorithm>

#include "engine/shape/band.h"
#include "engine/shape/level_set.h"
#include "engine/shape/motion.h"
#include "engine/shape/tracking.h"

namespace tomoseg {
namespace {

using namespace shapes;

constexpr int64_t kFrameBytesPerVoxel = sizeof(Grey) + sizeof(Label);

/// The image and its labels, as the caller holds them.
int64_t InputBytes(const VolumeInfo& image) {
  return image.Bytes() + image.shape.Count() * int64_t{sizeof(Label)};
}

int64_t EvolutionBytes(const Lattice& lattice) {
  constexpr int64_t kPerVoxel =
      sizeof(Label) + 2 * sizeof(uint8_t) + sizeof(Travel) + sizeof(Advantage);
  constexpr int64_t kPerRun = 4 * sizeof(Run);
  constexpr int64_t kPerCell = sizeof(ByLabel<Sample>) + sizeof(uint32_t);
  constexpr int64_t kPerWindow = sizeof(ByLabel<Gaussian>);
  constexpr int64_t kPerLabel = sizeof(Totals) + sizeof(GlobalModel);
  const Windows finest(lattice, kLeastRadius);
  return kPerVoxel * lattice.Count() + kPerRun * Runs(lattice.size).Count() +
         kPerCell * CountOf(finest.cell_count) + kPerWindow * CountOf(finest.window_count) +
         kPerLabel * kLabelCount;
}

}  // namespace

int64_t ShapeMemoryBytes(const VolumeInfo& image, int64_t pinned_count) {
  const Lattice lattice(image.shape, image.geometry);
  return InputBytes(image) + pinned_count * int64_t{sizeof(Seed)} +
         (kFrameBytesPerVoxel + int64_t{sizeof(Doubt)}) * lattice.Count() + EvolutionBytes(lattice);
}

int64_t TrackMemoryBytes(const VolumeInfo& frame) {
  // The flow's 13 rasters, 2 images, the first witness's 4, and a quarter more for the pyramid.
  constexpr int64_t kPerBlock = 24 * sizeof(float);
  // The start and the previous frame, the next image, what is carried, and a result beside its
  // crop.
  constexpr int64_t kPerVoxel =
      3 * kFrameBytesPerVoxel + sizeof(Grey) + sizeof(Doubt) + sizeof(Label);
  const Lattice lattice(frame.shape, frame.geometry);
  const int64_t flow = kPerBlock * std::min(lattice.Count(), kMostFlowBlocks);
  return 3 * InputBytes(frame) + kPerVoxel * lattice.Count() +
         std::max(flow, EvolutionBytes(lattice));
}

}  // namespace tomoseg
