#include "client/cli/batch/batch.h"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <mutex>
#include <thread>

#include "base/error.h"
#include "client/cli/batch/clashes.h"
#include "client/cli/batch/receipt.h"
#include "client/cli/batch/table.h"
#include "client/cli/summary.h"

namespace tomoseg {
namespace {

namespace fs = std::filesystem;
using Kind = Outcome::Kind;

/// Whether every further row would meet the same error, each after a long wait.
bool EndsBatch(const std::exception& error) {
  const auto* call = dynamic_cast<const CallError*>(&error);
  return call != nullptr &&
         (call->code() == grpc::UNAVAILABLE || call->code() == grpc::UNAUTHENTICATED);
}

class Batch {
 public:
  Batch(const BatchOptions& options, const BatchList& list, Session& session)
      : options_(options), rows_(list.rows), session_(session), outcomes_(rows_.size()) {}

  std::vector<Outcome> Run() {
    std::vector<std::jthread> threads(std::min<size_t>(options_.at_once, rows_.size()));
    for (std::jthread& thread : threads) thread = std::jthread([this] { Work(); });
    threads.clear();
    return std::move(outcomes_);
  }

 private:
  void Work() {
    for (size_t i = next_++; i < rows_.size() && !session_.stop().stop_requested(); i = next_++) {
      Outcome& outcome = outcomes_[i];
      try {
        outcome = RunRow(rows_[i]);
      } catch (const std::exception& error) {
        if (session_.stop().stop_requested()) return;
        if (EndsBatch(error)) next_ = rows_.size();
        outcome = {IsRefusal(error) ? Kind::kRefused : Kind::kFailed, error.what()};
      }
      Print(rows_[i], outcome);
    }
  }

  Outcome RunRow(const BatchRow& row) {
    if (!row.refusal.empty()) throw Refusal(row.refusal);
    Arguments arguments = row.arguments;
    arguments.spec.set_batch(true);
    const std::vector<LocalInput> files = PrepareJob(arguments);
    for (const auto& [role, path] : NamedOutputs(arguments).paths) {
      MakeFolder(Resolved(path).parent_path());
    }
    const Destinations destinations = CheckedOutputs(arguments, files);
    const Receipt receipt(arguments, files);
    if (auto report = options_.redo ? std::nullopt : receipt.Done()) {
      return {Kind::kSkipped, "", std::move(*report)};
    }

    const v1::Job job = session_.Run(arguments.spec, files, arguments.inputs);
    std::list<PendingFile> outputs = FetchOutputs(session_, job, destinations);
    std::vector<std::string> remarks;
    for (const fs::path& name : receipt.BackUpStrangers()) {
      remarks.push_back("what was there, and not from a batch, is now " + name.filename().string());
    }
    for (PendingFile& output : outputs) output.Commit();
    receipt.Write(job.report());
    return {Kind::kDone, fmt::to_string(fmt::join(remarks, "; ")), job.report()};
  }

  void Print(const BatchRow& row, const Outcome& outcome) {
    const std::scoped_lock lock(printing_);
    std::string line = fmt::format("[{}/{}] row {} {}", ++finished_, rows_.size(), row.number,
                                   NameOf(outcome.kind));
    if (outcome.kind == Kind::kDone || outcome.kind == Kind::kSkipped) line += ": " + row.output;
    if (!outcome.message.empty()) line += ": " + outcome.message;
    for (const std::string& warning : outcome.report.warnings()) line += "; warning: " + warning;
    std::puts(Printable(line).c_str());
    std::fflush(stdout);
  }

  const BatchOptions& options_;
  const std::vector<BatchRow>& rows_;
  Session& session_;
  std::vector<Outcome> outcomes_;
  std::atomic<size_t> next_ = 0;
  std::mutex printing_;
  int finished_ = 0;
};

/// Prints how many rows had each outcome, and throws for the gravest.
void Conclude(const BatchList& list, std::span<const Outcome> outcomes, const fs::path& table) {
  std::vector<std::string> counts;
  for (const Kind kind :
       {Kind::kDone, Kind::kSkipped, Kind::kRefused, Kind::kFailed, Kind::kNotRun}) {
    const auto count = std::ranges::count(outcomes, kind, &Outcome::kind);
    if (count > 0) counts.push_back(fmt::format("{} {}", count, NameOf(kind)));
  }
  fmt::print("{}; the table is {}\n", fmt::join(counts, ", "), Printable(table));
  const auto first = [&](Kind kind) -> std::optional<std::string> {
    const auto found = std::ranges::find(outcomes, kind, &Outcome::kind);
    if (found == outcomes.end()) return std::nullopt;
    return fmt::format("row {}: {}", list.rows[found - outcomes.begin()].number, found->message);
  };
  if (const auto failure = first(Kind::kFailed)) throw std::runtime_error(*failure);
  if (first(Kind::kNotRun))
    throw std::runtime_error("interrupted: the same command goes on from here");
  if (const auto refusal = first(Kind::kRefused)) throw Refusal(*refusal);
}

}  // namespace

void RunBatch(const BatchOptions& options, const Arguments& common) {
  if (common.detach || !common.report.empty()) {
    throw Refusal("a batch waits for its jobs, and takes their reports' names from a column");
  }
  BatchList list = ReadBatchList(options.list, common, options.command);
  const fs::path table = options.table.empty()
                             ? fs::path(options.list).replace_extension(".results.csv")
                             : options.table;
  RefuseClashes(list.rows, options.list, table);

  Session session(common.server);
  session.HideProgress();
  const std::vector<Outcome> outcomes = Batch(options, list, session).Run();
  PendingFile file(table);
  file.file().Append(AsBytes(TableOf(list, outcomes)));
  file.Commit();
  Conclude(list, outcomes, table);
}

}  // namespace tomoseg
