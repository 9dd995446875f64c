#pragma once

// The user's files on either side of a job. Refusals from here name the file.

#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "base/file.h"
#include "client/client.h"

namespace tomoseg {

/// The files that make up the input at `path`: itself, a detached header and its data, or all in
/// a folder and below it.
std::vector<LocalInput> FilesOf(const std::string& role, const std::filesystem::path& path);

/// The format that the ending of `path` chooses.
v1::Format FormatOf(const std::filesystem::path& path);
/// The ending of a volume that a job writes in `format`.
std::string_view EndingOf(v1::Format format);

/// Creates a folder for outputs, unless it is there.
void MakeFolder(const std::filesystem::path& folder);

bool IsInput(const std::filesystem::path& path, std::span<const LocalInput> inputs);

/// Refuses outputs that cannot be written, or that are an input or each other.
void CheckOutputs(std::span<const std::filesystem::path> outputs,
                  std::span<const LocalInput> inputs);

/// A file that appears under its name only when it is committed, and then whole.
class PendingFile {
 public:
  explicit PendingFile(const std::filesystem::path& path);
  PendingFile(const PendingFile&) = delete;
  ~PendingFile();

  const File& file() const { return file_; }
  void Commit();

 private:
  std::filesystem::path path_;
  std::filesystem::path temporary_;
  File file_;
};

}  // namespace tomoseg
