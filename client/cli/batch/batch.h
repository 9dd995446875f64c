#pragma once

#include <filesystem>
#include <string>

#include "client/cli/commands.h"

namespace tomoseg {

struct BatchOptions {
  std::filesystem::path list;
  /// Beside the list if it is empty.
  std::filesystem::path table;
  /// For the rows that name none.
  std::string command;
  /// One that is being sent, one segmented and one fetched.
  int at_once = 3;
  bool redo = false;
};

/// Runs every row that can run and is not done, and writes the table. Then throws if any is not
/// done: a Refusal if the rows alone are to blame.
void RunBatch(const BatchOptions& options, const Arguments& common);

}  // namespace tomoseg
