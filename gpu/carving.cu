#include "engine/vertebra/carving/pipeline.h"
#include "gpu/executor.cuh"

namespace tomoseg {

template Volume<Label> CarveVertebrae(CudaExecutor&, const VolumeView&,
                                      std::span<const VertebraBox>, const Progress&);

}  // namespace tomoseg
