#pragma once

#include <cstdint>
#include <filesystem>

namespace tomoseg {

/// The disk that a data folder is on. New data must leave a reserve, so that the work already
/// accepted can still be finished and recorded.
struct Disk {
  std::filesystem::path folder;
  int64_t reserve_bytes = 0;

  int64_t FreeBytes() const;
  /// Throws a Refusal unless `bytes` more leave the reserve free.
  void CheckRoom(int64_t bytes) const;
};

/// Makes a client of NFS forget what it has cached of a folder that another node has changed.
void Revalidate(const std::filesystem::path& folder);

}  // namespace tomoseg
