#pragma once

#include <filesystem>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>

namespace tomoseg {

/// The bearer tokens in a file of lines `NAME TOKEN` or `NAME sha256:DIGEST`. Thread-safe.
class Tokens {
 public:
  /// Throws a Refusal if the file cannot be read or has a faulty line.
  explicit Tokens(std::filesystem::path file);

  /// By the file as it is now. A line that has become faulty is logged and admits nobody, while the
  /// others hold: a slip in one must not undo the removal of another. Throws std::system_error
  /// while the file cannot be read.
  std::optional<std::string> NameOf(std::string_view token);

 private:
  const std::filesystem::path file_;
  std::mutex mutex_;
  std::string text_;
  /// Looking up a digest takes a time that tells nothing about the tokens.
  std::map<std::string, std::string> names_by_digest_;
};

}  // namespace tomoseg
