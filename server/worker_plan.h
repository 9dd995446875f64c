#pragma once

#include <optional>
#include <string>
#include <vector>

#include "server/options.h"
#include "server/supervisor/supervisor.h"

namespace tomoseg {

/// The workers of a node, sized to its machine. `gpus` is the memory of each.
WorkerPlan PlanWorkers(const ServerOptions& options, const std::string& node,
                       const std::vector<int64_t>& gpus,
                       const std::optional<pacs::Launcher>& gateway);

}  // namespace tomoseg
