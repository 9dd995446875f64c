#pragma once

// The names and colours of a job's labels, from its input to its outputs.

#include "engine/core/legend.h"
#include "server/worker/task.h"

namespace tomoseg {

/// Puts the legend in the report, and leaves it for later stages. What `reading` gives replaces
/// what is in `legend`.
void KeepLegend(Task& task, Legend legend,
                const v1::Reading& reading = v1::Reading::default_instance());

/// In any stage. Empty if the labels came with none.
Legend LegendOf(const Task& task);

}  // namespace tomoseg
