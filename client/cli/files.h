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

/// `ending` is in lower case, and matches any.
bool EndsIn(const std::filesystem::path& path, std::string_view ending);

/// Whether an output is to be a folder of slices, which a slash at its end says.
inline bool NamesFolder(const std::filesystem::path& output) {
  return output.native().ends_with('/');
}
/// The format that the ending of `path` chooses; `slices` for a zip or a folder.
v1::Format FormatOf(const std::filesystem::path& path, v1::Format slices);
/// The ending of a volume that a job writes in `format`.
std::string_view EndingOf(v1::Format format);

/// Creates a folder for outputs, unless it is there.
void MakeFolder(const std::filesystem::path& folder);

/// Absolute, with no links and no slash at its end, so that paths can be compared.
std::filesystem::path Resolved(const std::filesystem::path& path);

bool IsInput(const std::filesystem::path& path, std::span<const LocalInput> inputs);

/// Refuses outputs that cannot be written, or that are an input or each other.
void CheckOutputs(std::span<const std::filesystem::path> outputs,
                  std::span<const LocalInput> inputs);

/// A hidden name in a folder. What is made under it is removed again, unless it is renamed.
class TemporaryPath {
 public:
  explicit TemporaryPath(const std::filesystem::path& folder);
  TemporaryPath(const TemporaryPath&) = delete;
  ~TemporaryPath();

  const std::filesystem::path& operator*() const { return path_; }

 private:
  std::filesystem::path path_;
};

/// Moves the file `successor` to `path`, with the permissions of any file that was there.
void Replace(const std::filesystem::path& path, const std::filesystem::path& successor);

/// A file that appears under its name only when it is committed, and then whole.
class PendingFile {
 public:
  using Unpacker = void (*)(const std::filesystem::path& zip, const std::filesystem::path& path);

  /// With `unpack` the file is a zip, and committing it calls that instead.
  explicit PendingFile(const std::filesystem::path& path, Unpacker unpack = nullptr);

  const File& file() const { return file_; }
  void Commit();

 private:
  std::filesystem::path path_;
  Unpacker unpack_;
  TemporaryPath temporary_;
  File file_;
};

}  // namespace tomoseg
