#pragma once

#include <memory>

#include "engine/methods/engine.h"

namespace tomoseg {

/// Makes `device` the calling thread's GPU; the engine must be used from that thread.
std::unique_ptr<Engine> MakeCudaEngine(int device);

}  // namespace tomoseg
