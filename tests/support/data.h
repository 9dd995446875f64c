#pragma once

#include <gtest/gtest.h>

#include <filesystem>

#include "base/sha256.h"

namespace tomoseg {

/// A path in the public test data, which lies beside the checkout if it is there at all.
inline std::filesystem::path SharedData(const std::filesystem::path& path = {}) {
  return std::filesystem::path(TOMOSEG_SOURCE_DIR).parent_path() / "shared/data" / path;
}

inline bool HasSharedData() { return std::filesystem::exists(SharedData()); }

#define TOMOSEG_SKIP_WITHOUT_SHARED_DATA() \
  if (!::tomoseg::HasSharedData()) GTEST_SKIP() << "../shared/data is absent"

/// An empty folder that is removed with its contents at the end of the scope.
class TemporaryFolder {
 public:
  TemporaryFolder() { std::filesystem::create_directories(path_); }
  TemporaryFolder(const TemporaryFolder&) = delete;
  ~TemporaryFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  const std::filesystem::path& path() const { return path_; }
  std::filesystem::path operator/(const std::filesystem::path& name) const { return path_ / name; }

 private:
  std::filesystem::path path_ = std::filesystem::path(testing::TempDir()) / RandomId();
};

}  // namespace tomoseg
