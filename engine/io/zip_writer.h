#pragma once

#include <filesystem>
#include <mutex>
#include <set>
#include <string>

#include "engine/io/scratch_folder.h"

namespace tomoseg {

/// Gathers files in a folder beside `path`, and then stores them in a zip, uncompressed and in the
/// order of their names.
class ZipWriter {
 public:
  explicit ZipWriter(const std::filesystem::path& path);

  /// Returns where to write the file. `name` is in UTF-8 and has no folder. Threads may share this.
  std::filesystem::path Add(const std::string& name);
  void Finish();

 private:
  std::filesystem::path path_;
  ScratchFolder folder_;
  std::mutex mutex_;
  std::set<std::string> names_;
};

}  // namespace tomoseg
