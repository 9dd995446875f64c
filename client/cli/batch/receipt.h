#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "client/cli/outputs.h"

namespace tomoseg {

/// A hidden file beside a row's output, which says what was asked for and what was written, by
/// their digests, and holds the job's report.
class Receipt {
 public:
  /// Reads the inputs, and what an earlier batch left.
  Receipt(const Arguments& arguments, std::span<const LocalInput> inputs);

  /// The earlier report, if its job had these inputs and options and its outputs are unchanged.
  std::optional<v1::Report> Done() const;

  /// Keeps under another name each output that is there but is not as a batch wrote it, since it
  /// may hold someone's work. Returns the new names.
  std::vector<std::filesystem::path> BackUpStrangers() const;

  /// Once the outputs are in place.
  void Write(const v1::Report& report) const;

 private:
  std::filesystem::path path_;
  Destinations destinations_;
  std::string request_;

  std::string earlier_request_;
  /// By role.
  std::map<std::string, std::string> earlier_digests_;
  v1::Report earlier_report_;
};

}  // namespace tomoseg
