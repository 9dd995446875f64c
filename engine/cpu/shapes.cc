#include "engine/cpu/executor.h"
#include "engine/shape/refine.h"
#include "engine/shape/track_step.h"

namespace tomoseg {

template ShapeResult RefineShapes(CpuExecutor&, const VolumeView&, const VolumeView&,
                                  std::span<const Seed>, const ShapeOptions&, const Progress&);
template ShapeResult TrackStep(CpuExecutor&, const LabelledFrame&, const LabelledFrame&,
                               const VolumeView&, const TrackOptions&, const Progress&);

}  // namespace tomoseg
