#pragma once

#include <string>

#include "engine/io/volume_file.h"
#include "tomoseg/v1/spec.pb.h"

namespace tomoseg {

/// What the spec says about reading the input `role`, but for its legend, in the engine's terms.
ReadOptions ReadOptionsOf(const v1::JobSpec& spec, const std::string& role);

}  // namespace tomoseg
