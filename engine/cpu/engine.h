#pragma once

#include <memory>

#include "engine/methods/engine.h"

namespace tomoseg {

std::unique_ptr<Engine> MakeCpuEngine();

}  // namespace tomoseg
