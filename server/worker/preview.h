#pragma once

#include <optional>

#include "engine/ops/grey_scale.h"
#include "engine/ops/label_census.h"
#include "server/worker/task.h"

namespace tomoseg {

/// Writes the output "preview", with the report's estimates, suggestions and warnings. With `time`,
/// the volumes are that time point of the job's.
void WritePreview(Task& task, const VolumeView& image, GreyRange window, const VolumeView& labels,
                  const LabelCensus& census, std::optional<int64_t> time = {});

}  // namespace tomoseg
