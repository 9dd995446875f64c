#include "engine/cpu/executor.h"
#include "engine/vertebra/carving/pipeline.h"

namespace tomoseg {

template Volume<Label> CarveVertebrae(CpuExecutor&, const VolumeView&, std::span<const VertebraBox>,
                                      const Progress&);

}  // namespace tomoseg
