#pragma once

#include <string>

#include "server/store/database.h"
#include "tomoseg/v1/spec.pb.h"

namespace tomoseg {

/// The seeded job that the correction `request` amounts to: its own seeds and outputs, with the
/// earlier job's image and settings. Throws a Refusal unless `owner` may correct that job.
v1::JobSpec ResolveCorrection(Database& database, const std::string& owner,
                              const v1::JobSpec& request);

}  // namespace tomoseg
