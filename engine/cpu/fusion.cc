#include "engine/cpu/walks.h"
#include "engine/fusion/pipeline.h"

namespace tomoseg::fusion {

template std::unique_ptr<Labeller> LearnCues(CpuExecutor&, const VolumeView&, const Seeding&,
                                             const Plan&, const Options&, const Progress&);

}  // namespace tomoseg::fusion
