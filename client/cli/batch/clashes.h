#pragma once

#include <filesystem>

#include "client/cli/batch/list.h"

namespace tomoseg {

/// Refuses each row that would write over the list, any row's input or another row's output. Throws
/// a Refusal if `table` would.
void RefuseClashes(std::vector<BatchRow>& rows, const std::filesystem::path& list,
                   const std::filesystem::path& table);

}  // namespace tomoseg
