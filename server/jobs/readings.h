#pragma once

#include <string>

#include "engine/core/voxel_type.h"
#include "tomoseg/v1/spec.pb.h"

namespace tomoseg {

/// Bounds a legend, which has to fit in a message with the rest of a report.
inline constexpr int kMaxLegendBytes = 1 << 20;

/// That of the input `role`; an empty one if the spec has none.
const v1::Reading& ReadingOf(const v1::JobSpec& spec, const std::string& role);

/// From its name in a RawLayout. Throws a Refusal if there is no such type.
VoxelType VoxelTypeNamed(const std::string& name);

/// Throws a Refusal for a reading that cannot be right, whatever its input holds.
void CheckReadings(const v1::JobSpec& spec);

}  // namespace tomoseg
