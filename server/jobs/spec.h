#pragma once

#include <string>

#include "tomoseg/v1/spec.pb.h"

namespace tomoseg {

inline constexpr int kMaxInputFiles = 100'000;

/// The name of the spec's kind, such as "seeded".
std::string KindOf(const v1::JobSpec& spec);

/// Throws a Refusal for whatever is wrong with a spec that shows without opening its inputs.
void CheckSpec(const v1::JobSpec& spec);

}  // namespace tomoseg
