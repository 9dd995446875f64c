#include "engine/shape/refine.h"
#include "engine/shape/track_step.h"
#include "gpu/executor.cuh"

namespace tomoseg {

template ShapeResult RefineShapes(CudaExecutor&, const VolumeView&, const VolumeView&,
                                  std::span<const Seed>, const ShapeOptions&, const Progress&);
template ShapeResult TrackStep(CudaExecutor&, const LabelledFrame&, const LabelledFrame&,
                               const VolumeView&, const TrackOptions&, const Progress&);

}  // namespace tomoseg
