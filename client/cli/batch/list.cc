#include "client/cli/batch/list.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <regex>
#include <set>

#include "base/error.h"
#include "client/cli/grammar.h"
#include "client/cli/outputs.h"

namespace tomoseg {
namespace {

namespace fs = std::filesystem;

/// A row's cells that are not empty, by column.
using Values = std::map<std::string, std::string>;

const std::set<std::string> kCommands = {"seeded", "refine", "track", "vertebrae"};
/// Any of them holds a command's second input.
const std::set<std::string> kLabelColumns = {"seeds", "labels", "start"};

class Grammar : public CLI::App {
 public:
  explicit Grammar(Arguments& arguments) {
    set_help_flag();
    fallthrough();
    AddJobOptions(*this, arguments);
    AddLabelCommands(*this, arguments, [] {});
    AddVertebrae(*this, arguments, [] {});
  }

  /// Null if the command has none.
  const CLI::Option* OptionOf(const std::string& command, const std::string& column) const {
    const CLI::Option* own = get_subcommand(command)->get_option_no_throw("--" + column);
    return own != nullptr ? own : get_option_no_throw("--" + column);
  }
};

std::set<std::string> KnownColumns() {
  std::set<std::string> columns = kLabelColumns;
  columns.insert({"command", "image"});
  const auto add = [&](const CLI::App& app) {
    for (const CLI::Option* option : app.get_options()) {
      columns.insert(option->get_lnames().begin(), option->get_lnames().end());
    }
  };
  Arguments unused;
  const Grammar grammar(unused);
  add(grammar);
  for (const std::string& command : kCommands) add(*grammar.get_subcommand(command));
  return columns;
}

/// "Remove islands", "remove_islands" and "--remove-islands" are one column.
std::string ColumnOf(const std::string& heading) {
  std::string name = CLI::detail::to_lower(heading);
  std::ranges::replace_if(
      name, [](char c) { return c == '_' || std::isspace(c & 0xff) != 0; }, '-');
  const auto repeats = std::ranges::unique(name, [](char a, char b) { return a == '-' && b == a; });
  name.erase(repeats.begin(), repeats.end());
  if (name.starts_with('-')) name.erase(0, 1);
  return name == "input" || name == "ct" ? "image" : name == "out" ? "output" : name;
}

bool IsHeader(const Cells& cells) {
  return std::ranges::count(cells, "image", ColumnOf) > 0 &&
         std::ranges::count(cells, "output", ColumnOf) > 0;
}

/// Whether the two differ by one letter that is added, dropped, changed or swapped with the next.
bool IsSlipFor(std::string_view typed, std::string_view word) {
  if (word.size() < 4) return false;
  while (!typed.empty() && word.starts_with(typed.front()))
    typed.remove_prefix(1), word.remove_prefix(1);
  while (!typed.empty() && word.ends_with(typed.back()))
    typed.remove_suffix(1), word.remove_suffix(1);
  return (typed.size() < 2 && word.size() < 2) ||
         (typed.size() == 2 && typed == std::string(word.rbegin(), word.rend()));
}

/// The column under each heading, or nothing for one that is the user's own.
std::vector<std::string> ColumnsOf(const Cells& header) {
  const std::set<std::string> known = KnownColumns();
  std::vector<std::string> columns;
  for (const std::string& heading : header) {
    const std::string column = ColumnOf(heading);
    if (known.contains(column) && std::ranges::count(columns, column) > 0) {
      throw Refusal(fmt::format("two columns say what the {} is", column));
    }
    columns.push_back(known.contains(column) ? column : "");
    if (known.contains(column) || heading.starts_with('#')) continue;
    // Passing over such a column would run every row without the option that was meant.
    const std::string first_word = column.substr(0, column.find_first_of("(["));
    for (const std::string& option : known) {
      if (!IsSlipFor(first_word, option)) continue;
      throw Refusal(fmt::format(
          R"(the column "{}" is nearly "{}": name it that, or put # before it if it is your own)",
          heading, option));
    }
  }
  return columns;
}

/// From the list's folder. A list that was made on Windows has backslashes.
std::string PathOf(std::string cell, const fs::path& folder) {
  std::ranges::replace(cell, '\\', '/');
  if (cell.size() > 2 && cell[1] == ':' && cell[2] == '/') {
    throw Refusal(cell + ": it is on a Windows drive; give it from the list's folder");
  }
  if (const char* home = std::getenv("HOME"); home != nullptr && cell.starts_with("~/")) {
    return home + cell.substr(1);
  }
  return folder / cell;
}

std::optional<bool> YesOrNo(const std::string& cell) {
  const std::string word = CLI::detail::to_lower(cell);
  if (word == "yes" || word == "y" || word == "true" || word == "x") return true;
  if (word == "no" || word == "n" || word == "false") return false;
  return std::nullopt;
}

/// The cell as the option takes it, where a spreadsheet writes it otherwise.
std::string ValueFor(const CLI::Option& option, std::string cell, const fs::path& folder) {
  const std::string type = option.get_type_name();
  if (type.starts_with("FILE") || type == "FOLDER" || type == "OUT") return PathOf(cell, folder);
  if (type.find('{') != std::string::npos) return CLI::detail::to_lower(cell);
  const bool is_whole = type == "N" || type == "INT";
  if (is_whole && (cell.ends_with(".0") || cell.ends_with(",0"))) cell.resize(cell.size() - 2);
  if (type == "X" || type == "MM") {
    static const std::regex kAmbiguous("[1-9][0-9]{0,2},[0-9]{3}");
    if (cell.size() < 8 && std::regex_match(cell, kAmbiguous)) {
      throw Refusal(fmt::format("the comma in {} may mark decimals or thousands", cell));
    }
    std::ranges::replace(cell, ',', '.');
  }
  return cell;
}

/// The word of the command line that a cell stands for; empty if it turns its option off.
std::string WordFor(const CLI::Option* option, const std::string& column, const std::string& cell,
                    const fs::path& folder) {
  const bool is_flag = option == nullptr || option->get_expected_max() == 0;
  if (is_flag || option->get_expected_min() == 0) {
    std::optional<bool> is_on = YesOrNo(cell);
    if (is_flag && (cell == "0" || cell == "1")) is_on = cell == "1";
    if (is_on == false) return {};
    if (option == nullptr) throw Refusal(fmt::format("its command takes no {}", column));
    if (is_on) return "--" + column;
    if (is_flag) throw Refusal(fmt::format("{} is yes or no", column));
  }
  return fmt::format("--{}={}", column, ValueFor(*option, cell, folder));
}

std::string Take(Values& values, const std::string& column) {
  const auto node = values.extract(column);
  return node.empty() ? "" : node.mapped();
}

void ParseRow(Values values, std::string command, const fs::path& folder, Arguments& arguments) {
  if (values.contains("command")) command = CLI::detail::to_lower(Take(values, "command"));
  if (command.empty() && values.contains("seeds")) command = "seeded";
  if (!kCommands.contains(command)) {
    throw Refusal(
        "it needs seeds, or a command in the column \"command\" or in --command: seeded, refine, "
        "track or vertebrae");
  }
  for (const char* column : {"image", "output"}) {
    if (!values.contains(column)) throw Refusal(fmt::format("it names no {}", column));
  }
  if (values.contains("time-points")) throw Refusal("a batch saves no single time points");
  std::vector<std::string> words = {command, PathOf(Take(values, "image"), folder)};
  for (const std::string& column : kLabelColumns) {
    if (values.contains(column)) words.push_back(PathOf(Take(values, column), folder));
  }
  if (const bool is_spine = command == "vertebrae"; words.size() != (is_spine ? 2 : 3)) {
    throw Refusal(
        fmt::format("{} takes {} of seeds, labels and start", command, is_spine ? "none" : "one"));
  }
  Grammar grammar(arguments);
  for (const auto& [column, cell] : values) {
    std::string word = WordFor(grammar.OptionOf(command, column), column, cell, folder);
    if (!word.empty()) words.push_back(std::move(word));
  }
  std::ranges::reverse(words);  // As CLI11 takes them.
  grammar.parse(words);
  // A receipt needs to know its files before the job has run.
  const auto outputs = NamedOutputs(arguments).paths;
  if (outputs.contains("surfaces") && !EndsIn(outputs.at("surfaces"), ".zip")) {
    throw Refusal("a batch saves meshes only in a .zip, which the column \"surfaces\" names");
  }
}

}  // namespace

BatchList ReadBatchList(const fs::path& path, const Arguments& common,
                        const std::string& command) try {
  const Sheet sheet = ReadSheet(path, IsHeader);
  if (sheet.header.empty()) throw Refusal(R"(no row has the headings "image" and "output")");
  const std::vector<std::string> columns = ColumnsOf(sheet.header);
  const auto is_remark = [&](size_t i) { return columns[i].empty() && !sheet.header[i].empty(); };
  const fs::path folder = path.has_parent_path() ? path.parent_path() : ".";
  BatchList list = {sheet.separator};
  for (size_t i = 0; i < columns.size(); ++i) {
    if (is_remark(i)) list.remark_columns.push_back(sheet.header[i]);
  }

  for (auto [number, cells] : sheet.rows) {
    cells.resize(std::max(cells.size(), columns.size()));
    BatchRow row = {.number = number, .arguments = common};
    Values values;
    bool has_stray_cell = false;
    for (size_t i = 0; i < cells.size(); ++i) {
      if (i < columns.size() && is_remark(i)) row.remarks.push_back(cells[i]);
      if (cells[i].empty()) continue;
      if (i < columns.size() && !columns[i].empty()) values[columns[i]] = cells[i];
      has_stray_cell |= i >= columns.size();
    }
    if (values.empty() || IsHeader(cells)) continue;
    if (values.contains("image")) row.image = values.at("image");
    if (values.contains("output")) row.output = values.at("output");
    try {
      for (const auto& [column, cell] : values) {
        if (column == "image" || column == "boxes" || kLabelColumns.contains(column)) {
          row.inputs.emplace_back(PathOf(cell, folder));
        }
      }
      if (has_stray_cell)
        throw Refusal(
            "it has more cells than the header: put quotes around a cell that holds the separator");
      ParseRow(values, command, folder, row.arguments);
    } catch (const std::runtime_error& error) {  // A Refusal, or CLI11's.
      row.refusal = error.what();
    }
    list.rows.push_back(std::move(row));
  }
  if (list.rows.empty()) throw Refusal("it has no rows below its header");
  return list;
} catch (const std::runtime_error& error) {
  throw Refusal(path.string() + ": " + error.what());
}

}  // namespace tomoseg
