#pragma once

#include <filesystem>

#include "base/sha256.h"

namespace tomoseg {

/// The place for a folder within `parent`, which is removed with its contents at the end of the
/// scope. Whoever first needs the folder creates it.
class ScratchFolder {
 public:
  explicit ScratchFolder(const std::filesystem::path& parent) : path_(parent / RandomId()) {}
  ScratchFolder(const ScratchFolder&) = delete;
  ~ScratchFolder() {
    std::error_code absent;
    std::filesystem::remove_all(path_, absent);
  }

  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

}  // namespace tomoseg
