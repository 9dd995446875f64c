#pragma once

// The list of a batch. A row is a command line: its columns are named as the options are, and it
// goes through the same grammar.

#include <filesystem>
#include <string>
#include <vector>

#include "client/cli/batch/sheet.h"
#include "client/cli/commands.h"

namespace tomoseg {

struct BatchRow {
  int number = 0;
  /// As the list has them.
  std::string image;
  std::string output;
  /// Those of the user's own columns.
  Cells remarks;

  Arguments arguments;
  /// All that the row names to be read, even if it is refused.
  std::vector<std::filesystem::path> inputs;
  /// Why it cannot run, if that shows in the list.
  std::string refusal;
};

struct BatchList {
  char separator = ',';
  /// The headings of the columns that are no option.
  Cells remark_columns;
  std::vector<BatchRow> rows;
};

/// Each row starts from `common`, and has `command` unless it names its own. Throws a Refusal if
/// the list as a whole is at fault.
BatchList ReadBatchList(const std::filesystem::path& path, const Arguments& common,
                        const std::string& command);

}  // namespace tomoseg
