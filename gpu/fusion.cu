#include "engine/fusion/pipeline.h"
#include "gpu/walks.cuh"

namespace tomoseg::fusion {

template std::unique_ptr<Labeller> LearnCues(CudaExecutor&, const VolumeView&, const Seeding&,
                                             const Plan&, const Options&, const Progress&);

}  // namespace tomoseg::fusion
