#include "engine/fusion/pipeline.h"
#include "gpu/walks.cuh"

namespace tomoseg::fusion {

template RegionResult FuseCues(CudaExecutor&, const VolumeView&, const Seeding&, const Plan&,
                               const Options&, const Progress&);

}  // namespace tomoseg::fusion
