#include "client/cli/batch/clashes.h"

#include <fmt/format.h>

#include <map>

#include "base/error.h"
#include "client/cli/outputs.h"

namespace tomoseg {
namespace {

namespace fs = std::filesystem;

/// The files and folders that a batch reads, each with the words for it.
class Inputs {
 public:
  void Add(const fs::path& path, const std::string& what) try {
    AddOne(path, what);
    if (fs::is_directory(path)) return;
    for (const LocalInput& file : FilesOf("", path)) AddOne(file.path, what);
  } catch (const std::runtime_error&) {
    return;  // Its row will say what is wrong with it.
  }

  /// Throws a Refusal if writing `output` would change one of them.
  void Check(const fs::path& output) const {
    const auto refuse = [&](const char* how, const std::string& what) {
      throw Refusal(fmt::format("{}: it {} {}", output.string(), how, what));
    };
    const fs::path whole = Resolved(output);
    for (fs::path path = whole; path != path.root_path(); path = path.parent_path()) {
      if (paths_.contains(path))
        refuse(path == whole ? "would replace" : "lies within", paths_.at(path));
    }
    if (NamesFolder(output) && folders_.contains(whole)) refuse("holds", folders_.at(whole));
  }

 private:
  void AddOne(const fs::path& path, const std::string& what) {
    paths_.try_emplace(Resolved(path), what);
    folders_.try_emplace(Resolved(path).parent_path(), what);
  }

  std::map<fs::path, std::string> paths_;
  std::map<fs::path, std::string> folders_;
};

}  // namespace

void RefuseClashes(std::vector<BatchRow>& rows, const fs::path& list, const fs::path& table) {
  Inputs inputs;
  inputs.Add(list, "the list");
  for (const BatchRow& row : rows) {
    for (const fs::path& path : row.inputs)
      inputs.Add(path, fmt::format("an input of row {}", row.number));
  }
  inputs.Check(table);
  CheckOutputs({&table, 1}, {});

  std::map<fs::path, BatchRow*> writers;
  for (BatchRow& row : rows) {
    if (!row.refusal.empty()) continue;
    for (const auto& [role, path] : NamedOutputs(row.arguments).paths) {
      try {
        inputs.Check(path);
        if (Resolved(path) == Resolved(table))
          throw Refusal(path.string() + ": it is the table of results");
        BatchRow& first = *writers.try_emplace(Resolved(path), &row).first->second;
        if (&first == &row) continue;
        row.refusal = first.refusal = fmt::format("{}: rows {} and {} both write it", path.string(),
                                                  first.number, row.number);
      } catch (const std::runtime_error& error) {
        row.refusal = error.what();
      }
    }
  }
}

}  // namespace tomoseg
